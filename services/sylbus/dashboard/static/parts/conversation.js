// One call, live or past: its topics beside its transcript, kept up to date.
import { get } from "../api.js";
import { card, check, empty, fill, h, problem, setText } from "../dom.js";
import { callLink, clock, percent } from "../format.js";
import * as stream from "../stream.js";
import { alertTitle } from "../topics.js";
import { bars } from "./bars.js";
import { timeline } from "./timeline.js";
import { transcript } from "./transcript.js";

const VIEWS = { posteriors: "Whole call", posteriors_now: "Just then" };

/**
 * `name` is { id, started_at }, or null for empty bars. `onchange(call)` hears of each new state,
 * and `onfail(error)` of a call that is not there. `at` is { start, end, revision } to point out.
 */
export function conversation(name, signal, { onchange = () => {}, onfail = () => {}, at } = {}) {
  const moments = new Map();
  let call,
    pointed,
    retry,
    field = "posteriors",
    inOrder = [];

  const topics = bars(percent);
  const words = transcript();
  const chart = timeline(signal, (moment) => showBars((pointed = moment)), words.reveal);
  const [asOf, alerts, note] = [h("span.muted"), h("div"), h("div")];
  const views = Object.entries(VIEWS).map(([value, label]) => {
    const onchange = () => draw((field = value));
    return h(
      "label",
      h("input", { type: "radio", name: "view", checked: value === field, onchange }),
      label,
    );
  });
  const element = h(
    "div.conversation",
    h(
      "div.stack",
      card(
        [
          "Topics",
          asOf,
          h("div.switch", { role: "radiogroup", "aria-label": "Probabilities for" }, views),
        ],
        chart.element,
        topics.element,
      ),
      alerts,
    ),
    card(["Transcript", check("Syllables", words.showSyllables)], note, words.element),
  );

  // A link within this call only scrolls.
  element.addEventListener("click", (event) => {
    const link = event.target.closest("a.at");
    if (!link || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (location.pathname === "/call") history.replaceState(null, "", link.href);
    words.reveal(link.closest("li").moment);
  });

  function showBars() {
    const latest =
      field === "posteriors" && call?.utterances ? call.posteriors : inOrder.at(-1)?.[field];
    const values = new Map(Object.entries(pointed?.[field] ?? latest ?? {}));
    const top = [...values].sort((a, b) => b[1] - a[1])[0]?.[0];
    topics.show(values, values.size ? [...values.keys()] : null, 1, top);
    setText(asOf, pointed ? `at ${clock(pointed.end)}` : "");
  }

  function alertLine(alert, moment) {
    const link = h(
      "a.at",
      { href: callLink(call, alert.start) },
      h("b.flag", alertTitle(alert)),
      h("time", clock(alert.start)),
    );
    return Object.assign(h("li", link), { moment });
  }

  function draw() {
    chart.show(inOrder, field, call?.seconds ?? 0);
    showBars();
  }

  function add(list) {
    const fresh = list.filter((moment) => !moments.has(moment.revision));
    for (const moment of fresh) moments.set(moment.revision, moment);
    inOrder = [...moments.values()].sort((a, b) => a.revision - b.revision);
    words.add(call, fresh, at);
    if (!fresh.some((moment) => moment.alerts.length)) return;
    fill(
      alerts,
      card(
        "Alerts",
        h(
          "ul.feed",
          inOrder.flatMap((moment) => moment.alerts.map((alert) => alertLine(alert, moment))),
        ),
      ),
    );
  }

  function setCall(next) {
    if (!call || next.revision >= call.revision) call = { ...call, ...next };
    else if ("corrected_topic" in next) call.corrected_topic = next.corrected_topic;
    if (!call.utterances)
      fill(note, empty(call.final ? "Nobody spoke on this call." : "Nothing has been said yet."));
    else if (moments.size >= call.utterances) fill(note);
    onchange(call);
    draw();
  }

  const isOurs = (one) =>
    one.call === name.id &&
    one.started_at === Number(call?.started_at ?? name.started_at ?? one.started_at);
  const fetchSoon = (ms) => (retry ??= setTimeout(fetchAll, ms));

  /** The archive has what was said before the stream began to follow the call. */
  async function fetchAll() {
    clearTimeout(retry);
    if (signal.aborted) return;
    try {
      const { moments: all, ...stored } = await get("call", {
        ...name,
        started_at: call?.started_at ?? name.started_at,
      });
      if (signal.aborted) return;
      const first = !moments.size;
      call ??= stored;
      add(all);
      setCall(stored);
      if (first && at && inOrder.length) {
        const distance = (moment) =>
          Math.max(moment.start - at.start, at.start - moment.end, 0) +
          Math.abs(moment.start - at.start) / 1000;
        words.reveal(
          moments.get(at.revision) ??
            inOrder.reduce((best, moment) => (distance(moment) < distance(best) ? moment : best)),
        );
      }
      retry = null;
      // A preloaded answer may be from before an end that the stream did not tell.
      if (!call.final && stream.link.problem === "" && !stream.live.has(name.id)) fetchSoon(1000);
      if (moments.size >= call.utterances) return;
      if (!moments.size) fill(note, empty("The archive does not have its words yet."));
      fetchSoon(2000);
    } catch (error) {
      retry = null;
      if (error.status === 404 && call && "corrected_topic" in call)
        return onfail(new Error("This call was erased."));
      if (error.status < 500 && !stream.live.has(name.id)) return onfail(error);
      fill(note, problem(error));
      fetchSoon(2000);
    }
  }

  if (!name) {
    fill(note, empty("What you say appears here."));
    draw();
    return element;
  }
  showBars();
  fill(note, h("p.empty.loading", "Loading…"));
  stream.follow(name.id);
  signal.addEventListener("abort", () => stream.follow(""));
  stream.on("moment", signal, (message) => call && isOurs(message) && add([message.moment]));
  stream.on("updates", signal, (calls) => {
    const ours = calls.findLast(isOurs);
    if (!ours) return;
    setCall(ours);
    if (moments.size < call.utterances) fetchSoon(100);
  });
  stream.on("erased", signal, (id) => {
    // A past call may only share its id with the erased one; the archive knows.
    if (id === name.id) call?.final ? fetchSoon(1000) : onfail(new Error("This call was erased."));
  });
  stream.on("snapshot", signal, () => call?.final || fetchAll());
  const known = stream.live.get(name.id);
  if (known && isOurs(known)) queueMicrotask(() => setCall(known));
  retry = 0;
  fetchAll();
  return element;
}
