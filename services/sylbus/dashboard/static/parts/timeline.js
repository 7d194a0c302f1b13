// A call's posteriors over time, with its alerts marked.
import { h } from "../dom.js";
import { clock, percent } from "../format.js";
import { colourName } from "../topics.js";
import { axis, chart, colour } from "./chart.js";

const MOST_LINES = 8;
const LEAST_PEAK = 0.1;

/** `onpoint(moment)` follows the pointer, with nothing once it leaves; `onpick(moment)` a click. */
export function timeline(signal, onpoint, onpick) {
  let moments = [],
    seconds = 0,
    pointed;
  const element = h("div.plot.timeline", {
    role: "img",
    "aria-label": "Each topic's probability over the call",
  });
  element.onclick = () => pointed && onpick(pointed);
  const draw = chart(element, signal);

  function drawAlerts(plot) {
    const { ctx, bbox } = plot;
    const unit = devicePixelRatio;
    ctx.save();
    ctx.strokeStyle = ctx.fillStyle = colour("--alert")();
    ctx.lineWidth = unit;
    ctx.setLineDash([3 * unit, 3 * unit]);
    for (const alert of moments.flatMap((moment) => moment.alerts)) {
      const x = plot.valToPos(alert.phrase ? alert.start : alert.end, "x", true);
      ctx.stroke(new Path2D(`M${x} ${bbox.top}v${bbox.height}`));
      ctx.fill(new Path2D(`M${x} ${bbox.top}l${-5 * unit} ${-8 * unit}h${10 * unit}z`));
    }
    ctx.restore();
  }

  /** `field` is "posteriors" or "posteriors_now". */
  function show(all, field, length) {
    [moments, seconds] = [all, length];
    const peaks = new Map();
    for (const moment of moments) {
      for (const [topic, share] of Object.entries(moment[field]))
        if (share > (peaks.get(topic) ?? 0)) peaks.set(topic, share);
    }
    const strongest = [...peaks]
      .sort((a, b) => b[1] - a[1])
      .filter(([, peak], i) => i < 2 || peak >= LEAST_PEAK);
    const topics = strongest
      .slice(0, MOST_LINES)
      .map(([topic]) => topic)
      .sort();
    let time = 0;
    const times = moments.map((moment) => (time = Math.max(time + 0.001, moment.end)));
    const series = topics.map((topic) => {
      const stroke = colour(colourName(topic));
      return {
        stroke,
        width: 2,
        points: { size: 5, width: 0, fill: stroke, show: () => moments.length < 40 },
      };
    });
    const options = {
      series: [{}, ...series],
      scales: {
        x: { time: false, range: (_, __, last) => [0, Math.max(last ?? 0, seconds, 5)] },
        y: { range: [-0.02, 1.02] },
      },
      axes: [
        axis({
          grid: { show: false },
          size: 26,
          space: 60,
          incrs: [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600],
          values: (_, ticks) => ticks.map(clock),
        }),
        axis({
          size: 46,
          splits: [0, 0.25, 0.5, 0.75, 1],
          values: (_, ticks) => ticks.map(percent),
        }),
      ],
      cursor: { y: false, drag: { x: false }, points: { size: 8 } },
      hooks: {
        draw: [drawAlerts],
        setCursor: [(plot) => onpoint((pointed = moments[plot.cursor.idx]))],
      },
    };
    draw(JSON.stringify(topics), options, [
      times,
      ...topics.map((topic) => moments.map((moment) => moment[field][topic] ?? null)),
    ]);
  }

  return { element, show };
}
