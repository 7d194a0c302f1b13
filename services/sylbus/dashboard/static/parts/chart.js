// A uPlot chart that fits its box and follows the theme.
import uPlot from "../vendor/uPlot.esm.js";

export { uPlot };

const palette = getComputedStyle(document.documentElement); // follows the theme
export const colour = (name) => () => palette.getPropertyValue(name);

export function axis(options) {
  const grid = { stroke: colour("--line"), width: 1 };
  return {
    stroke: colour("--muted"),
    font: "11px Inter, sans-serif",
    ticks: { show: false },
    grid,
    ...options,
  };
}

/** Returns draw(key, options, data). The chart is built anew only when `key` changes. */
export function chart(box, signal) {
  let plot, built;
  const size = () => ({ width: box.clientWidth, height: box.clientHeight });
  const observer = new ResizeObserver(() => plot?.setSize(size()));
  observer.observe(box);
  addEventListener("theme", () => plot?.redraw(), { signal });
  signal.addEventListener("abort", () => {
    observer.disconnect();
    plot?.destroy();
  });
  return (key, options, data) => {
    if (signal.aborted) return;
    if (plot && key === built) return plot.setData(data);
    plot?.destroy();
    built = key;
    plot = new uPlot(
      { ...size(), legend: { show: false }, padding: [10, 14, 0, 0], ...options },
      data,
      box,
    );
  };
}
