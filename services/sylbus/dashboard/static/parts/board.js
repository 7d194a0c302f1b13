// The table of live calls. Like a switchboard, it keeps each call in its place: a call that has
// left fades, a new one takes its row, and spare rows go only now and then, never under the pointer.
import { fill, h, setText } from "../dom.js";
import { callKey, callLink, clock, labelLine, percent } from "../format.js";
import { length } from "../stream.js";
import { callChip, confidence, leading, tint, title } from "../topics.js";
import { meter, setMeter } from "./bars.js";

const LINGER_MS = 6000;
const SWEEP_MS = 30_000;
const COLUMNS = ["Call", "Topic", "Confidence", "Length", "Alerts"];

function makeRow(call) {
  const cells = {
    topic: h("td.topic"),
    meter: meter(),
    share: h("span.value"),
    length: h("td.length"),
    alerts: h("td.alerts"),
  };
  const element = h(
    "tr.opens",
    { "data-call": call.call },
    h(
      "td.name",
      h("a", { href: callLink(call), title: call.call }, call.call),
      h("small", labelLine(call)),
    ),
    cells.topic,
    h("td.confidence", cells.meter, cells.share),
    cells.length,
    cells.alerts,
  );
  return { element, ...cells, call, shown: "", leftAt: 0 };
}

function paint(row, call) {
  row.call = call;
  const drifted = !call.final && call.utterances && call.topic_now !== call.topic && call.topic_now;
  const note = call.final ? "Ended" : drifted ? `now ${title(drifted).toLowerCase()}` : "";
  const shown = JSON.stringify([leading(call), note, call.alert_count]);
  if (shown !== row.shown) {
    row.shown = shown;
    fill(row.topic, callChip(call), note && h("small", note));
    fill(row.alerts, call.alert_count > 0 && h("span.badge", call.alert_count));
    row.element.style.setProperty("--topic", tint(leading(call))["--topic"]);
  }
  setMeter(row.meter, confidence(call));
  setText(row.share, call.utterances ? percent(confidence(call)) : "");
  setText(row.length, clock(length(call)));
  row.element.dataset.revision = call.revision;
}

export function board(passes, signal) {
  const body = h("tbody");
  const element = h(
    "table.board",
    h(
      "thead",
      h(
        "tr",
        COLUMNS.map((name) => h("th", { scope: "col" }, name)),
      ),
    ),
    body,
  );
  const rows = new Map();
  const spare = new Map(); // the rows of calls that have left, oldest first
  let sweptAt = Date.now();

  const expired = (row) => Date.now() - row.leftAt > LINGER_MS;
  const inUse = (part) => part.matches(":hover, :focus-within");

  function forget(key) {
    const { element } = rows.get(key);
    rows.delete(key);
    spare.delete(key);
    return element;
  }

  function add(key, call) {
    const row = makeRow(call);
    const free = [...spare].find(([, old]) => expired(old) && !inUse(old.element));
    if (free) forget(free[0]).replaceWith(row.element);
    else body.append(row.element);
    rows.set(key, row);
    return row;
  }

  function setLeft(key, row, left) {
    if (left === spare.has(key)) return;
    row.leftAt = Date.now();
    row.element.classList.toggle("left", left);
    left ? spare.set(key, row) : spare.delete(key);
  }

  function update(call) {
    const [key, wanted] = [callKey(call), !call.final && passes(call)];
    const row = rows.get(key) ?? (wanted && add(key, call));
    if (!row) return;
    paint(row, call);
    setLeft(key, row, !wanted);
  }

  const timer = setInterval(() => {
    const idle = spare.size === rows.size;
    if (
      (idle || Date.now() - sweptAt > SWEEP_MS) &&
      !(inUse(body) && !document.hidden && spare.size < 500)
    ) {
      sweptAt = Date.now();
      for (const [key, row] of spare) if (expired(row)) forget(key).remove();
    }
    if (document.hidden || document.body.classList.contains("stale")) return;
    for (const [key, row] of rows)
      if (!spare.has(key)) setText(row.length, clock(length(row.call)));
  }, 1000);
  signal.addEventListener("abort", () => clearInterval(timer));

  return {
    element,
    update,
    erase(id) {
      for (const [key, row] of rows) if (row.call.call === id) forget(key).remove();
    },
    /** These are all the live calls. With `afresh`, rows need not keep their places. */
    show(calls, afresh) {
      if (afresh) for (const key of rows.keys()) forget(key).remove();
      const keys = new Set(calls.map(callKey));
      for (const [key, row] of rows) if (!keys.has(key)) setLeft(key, row, true);
      calls.forEach(update);
    },
  };
}
