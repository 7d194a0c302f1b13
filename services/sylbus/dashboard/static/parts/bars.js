// One bar for each topic. They keep their order, so that only their lengths move.
import { fill, h, setText } from "../dom.js";
import { ordered, tint, title } from "../topics.js";

const MOST = 12;

export const meter = (share = 0) => h("span.meter", h("span", { style: { scale: `${share} 1` } }));

export function setMeter(element, share) {
  element.firstChild.style.scale = `${share} 1`;
}

/** `onpick(topic)` makes each bar a button. */
export function bars(format, onpick) {
  const element = h("div.bars");
  let rows = new Map();

  function row(topic) {
    const button = onpick && { onclick: () => onpick(topic) };
    const attributes = { style: tint(topic), "data-topic": topic, ...button };
    return h(
      onpick ? "button.bar" : "div.bar",
      attributes,
      h("bdi", { title: topic }, title(topic)),
      meter(),
      h("span.value"),
    );
  }

  /** Shows `values` by topic, as shares of `full`, with `chosen` in bold. */
  function show(values, topics, full, chosen) {
    const value = (topic) => values.get(topic) ?? 0;
    let shown = topics
      ? ordered(topics).filter((topic) => topics.includes(topic))
      : ordered([...values.keys()]);
    if (shown.length > MOST) {
      const weight = (topic) => value(topic) + (rows.has(topic) ? 0.02 * full : 0); // near ties stay put
      const top = new Set([...shown].sort((a, b) => weight(b) - weight(a)).slice(0, MOST));
      shown = shown.filter((topic) => top.has(topic));
    }
    if (shown.length !== rows.size || shown.some((topic) => !rows.has(topic))) {
      rows = new Map(shown.map((topic) => [topic, rows.get(topic) ?? row(topic)]));
      fill(element, [...rows.values()]);
    }
    for (const [topic, bar] of rows) {
      setMeter(bar.children[1], value(topic) / (full || 1));
      setText(bar.children[2], format(value(topic)));
      bar.classList.toggle("chosen", topic === chosen);
      bar.classList.toggle("nil", value(topic) < 0.005);
      if (onpick) bar.ariaPressed = String(topic === chosen);
    }
  }

  return { element, show };
}
