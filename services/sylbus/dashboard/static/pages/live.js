// Every call in progress, the mix of topics, and the latest alerts and results.
import { get } from "../api.js";
import { card, empty, every, fill, h, heading, setText } from "../dom.js";
import { callKey, callLink, callName, clock, number, percent, plural, when } from "../format.js";
import { bars } from "../parts/bars.js";
import { board } from "../parts/board.js";
import { day } from "../parts/day.js";
import { filters } from "../parts/filters.js";
import * as stream from "../stream.js";
import { alertTitle, callChip, confidence, leading } from "../topics.js";

const LISTED = 6;
const LOADING = "Loading…";

/** A short list that holds still while the user is on it. */
function feed(items, key, line, nothing) {
  const element = h("div.feed");
  let shown;
  function draw() {
    const latest = items().slice(0, LISTED);
    const keys = JSON.stringify(latest.length ? latest.map(key) : nothing());
    if (keys === shown || (element.querySelector("a:hover, a:focus") && !document.hidden)) return;
    shown = keys;
    fill(element, latest.length ? latest.map(line) : empty(nothing()));
  }
  return { element, draw };
}

function alertLine(alert) {
  return h(
    "a",
    { href: callLink(alert.call, alert.start) },
    h("span", h("b.flag", alertTitle(alert)), h("time", when(alert.at))),
    h("small", `${alert.call.call} at ${clock(alert.start)}`),
  );
}

function endedLine(call) {
  return h(
    "a",
    { href: callLink(call), "data-call": call.call },
    h("span", callChip(call), call.utterances > 0 && h("span.value", percent(confidence(call)))),
    h("span", h("small", call.call), h("time", when(call.published_at))),
  );
}

export default function live(main, page) {
  const { signal } = page;
  const filter = filters(page, () => refresh(true));
  const passes = (call) => filter.passes(call);
  const table = board(passes, signal);
  const mix = bars(number, (topic) => filter.set("topic", topic === filter.topic ? "" : topic));
  const history = day(() => filter.request(), signal);
  let unknown = LOADING; // why an empty list may not be the truth
  let early = []; // the archive's latest results, shown while the stream is still connecting
  const none = (words) => unknown || `${words}${filter.active ? " pass these filters" : " yet"}.`;
  const alerts = feed(
    () => stream.recent.alerts.filter(({ call }) => passes(call)),
    (alert) => alert.id,
    alertLine,
    () => none("No alerts"),
  );
  const ended = feed(
    () => (stream.recent.ended.length ? stream.recent.ended : early).filter(passes),
    callKey,
    endedLine,
    () => none("No ended calls"),
  );
  const [count, nothing] = [h("span.count", { id: "live-count" }), h("div.nothing")];
  let due = 0,
    state,
    finals = false,
    chartIsOld = false;

  fill(
    main,
    heading("Live", count, filter.element),
    h(
      "div.overview",
      card("Topics now", mix.element),
      card(["Last 24 hours", history.total], history.element),
    ),
    h(
      "div.columns",
      h("section.card.flush", { "aria-label": "Calls in progress" }, table.element, nothing),
      h(
        "aside",
        card(["Alerts", h("a", { href: "/search" }, "Rules")], alerts.element),
        card(["Just ended", h("a", { href: "/calls" }, "All calls")], ended.element),
      ),
    ),
  );

  const STATES = {
    waiting: () => h("p.empty.loading", "Connecting…"),
    offline: () => empty("Live calls are unknown while disconnected."),
    filtered: () => empty("No call in progress passes these filters."),
    none: () =>
      empty(
        "No calls in progress. ",
        h("a", { href: "/try" }, "Try it with your microphone"),
        ", or run ",
        h("code", "sylbus send FILE"),
        ".",
      ),
    some: () => null,
  };

  function summarize() {
    due = 0;
    const counts = new Map();
    let shown = 0;
    for (const call of stream.live.values()) {
      if (filter.passes(call, true) && leading(call))
        counts.set(call.topic, (counts.get(call.topic) ?? 0) + 1);
      if (passes(call)) shown++;
    }
    mix.show(counts, null, Math.max(0, ...counts.values()), filter.topic);
    const [all, { problem }] = [stream.live.size, stream.link];
    setText(
      count,
      problem !== ""
        ? ""
        : shown === all
          ? plural(all, "call")
          : `${number(shown)} of ${plural(all, "call")}`,
    );
    const next = shown
      ? "some"
      : problem === null
        ? "waiting"
        : problem
          ? "offline"
          : all
            ? "filtered"
            : "none";
    if (next !== state) fill(nothing, STATES[(state = next)]());
    alerts.draw();
    ended.draw();
  }

  /** Rows show an update at once; the totals follow a few times a second. */
  const summarizeSoon = () => (due ||= setTimeout(summarize, 200));

  function refresh(afresh) {
    // The first snapshot comes just after the page opens, when the chart is still fresh.
    if (afresh || chartIsOld) history.refresh();
    chartIsOld = stream.link.problem !== null;
    if (stream.link.problem === "") {
      unknown = LOADING;
      recall()
        .then(
          () => (unknown = ""),
          () => (unknown = "Earlier ones are unknown: the archive did not answer."),
        )
        .then(() => {
          early = [];
          summarize();
        });
    }
    const calls = [...stream.live.values()];
    filter.offer(calls);
    table.show(calls, afresh);
    summarize();
  }

  async function latest(more) {
    return (await get("calls", { ...filter.request(), ...more, limit: LISTED })).calls;
  }

  /** The results and alerts from before this tab was connected. */
  async function recall() {
    stream.addEnded(await latest({ live: false }));
    summarize();
    for (const alerted of await latest({ alerted: true })) {
      const { moments, ...call } = await get("call", callName(alerted));
      stream.addAlerts(
        call,
        moments.flatMap((moment) => moment.alerts),
      );
    }
  }

  stream.on("snapshot", signal, () => refresh(false));
  stream.on("link", signal, () => {
    if (stream.link.problem) [chartIsOld, unknown] = [true, "Unknown while disconnected."];
    summarize();
  });
  stream.on("erased", signal, table.erase);
  stream.on("updates", signal, (calls) => {
    calls.forEach(table.update);
    filter.offer(calls);
    finals ||= calls.some((call) => call.final);
    summarizeSoon();
  });
  every(5, signal, () => {
    summarize();
    filter.refresh();
    if (finals && stream.live.size < 20) history.refresh(); // on a quiet day, one call shows
    finals = false;
  });
  every(30, signal, history.refresh);
  // First, so that it takes the preloaded answer: `recall` needs one from after the snapshot.
  latest({ live: false }).then(
    (calls) => {
      if (unknown === LOADING) early = calls.sort((a, b) => b.published_at - a.published_at);
      summarize();
    },
    () => {}, // `recall` reports an outage
  );
  refresh(true);
}
