// The event stream, and what it has told this tab: live calls, the latest results and alerts.
import { sentence, socket } from "./api.js";
import { callKey } from "./format.js";

const KEPT = 30;
const SILENCE_MS = 15_000; // the server speaks every few seconds
const RESUME_MS = 600_000; // after longer, asking the archive is lighter than a replay

export const live = new Map();
export const recent = { ended: [], alerts: [] };
/** `problem` is null until the first answer, then "" or why the tab is not up to date. */
export const link = { problem: null };

const events = new EventTarget();
let current,
  cursor,
  cursorAt = 0,
  followed = "",
  skew = 0,
  retryMs = 250,
  refused = false;
addEventListener("signed-out", () => (refused = true));

/** Events: "snapshot", "updates" (calls), "moment" ({ call, moment }), "erased" (id), "link". */
export function on(type, signal, handler) {
  events.addEventListener(type, (event) => handler(event.detail), { signal });
}

const emit = (type, detail) => events.dispatchEvent(new CustomEvent(type, { detail }));

/** Unix time by the server's clock. */
export const now = () => Date.now() / 1000 + skew;

export const length = (call) =>
  call.final ? call.seconds : Math.max(call.seconds, now() - call.started_at);

/** Asks for one call's utterances as well. */
export function follow(call) {
  followed = call;
  if (current?.readyState === WebSocket.OPEN) current.send(JSON.stringify({ follow: call }));
}

export function addEnded(calls) {
  const byCall = new Map([...calls, ...recent.ended].map((call) => [callKey(call), call]));
  recent.ended = [...byCall.values()]
    .sort((a, b) => b.published_at - a.published_at)
    .slice(0, KEPT);
}

export function addAlerts(call, alerts) {
  const dated = alerts.map((alert) => ({
    ...alert,
    call,
    at: Math.min(call.started_at + alert.start, call.published_at),
  }));
  const byId = new Map([...dated, ...recent.alerts].map((alert) => [alert.id, alert]));
  recent.alerts = [...byId.values()].sort((a, b) => b.at - a.at).slice(0, KEPT);
}

function record(all) {
  const calls = all.filter((call) => call.end_reason !== "erased");
  for (const call of calls) if (call.alerts.length) addAlerts(call, call.alerts);
  const finals = calls.filter((call) => call.final);
  if (finals.length) addEnded(finals);
  emit("updates", calls);
  // Of an erased call, only the id is left.
  for (const { call: id } of all.filter((call) => call.end_reason === "erased")) {
    recent.ended = recent.ended.filter((call) => call.call !== id);
    recent.alerts = recent.alerts.filter((alert) => alert.call.call !== id);
    emit("erased", id);
  }
}

function setProblem(problem) {
  if (link.problem === problem) return;
  link.problem = problem;
  emit("link");
}

function mark(message) {
  [cursor, cursorAt, skew] = [message.cursor, Date.now(), message.now - Date.now() / 1000];
}

const handlers = {
  snapshot(message) {
    mark(message);
    retryMs = 250;
    live.clear();
    [recent.ended, recent.alerts] = [[], []]; // some may have been erased meanwhile
    for (const call of message.calls) live.set(call.call, call);
    setProblem("");
    emit("snapshot");
  },
  updates({ calls }) {
    for (const call of calls) call.final ? live.delete(call.call) : live.set(call.call, call);
    record(calls);
  },
  missed: ({ calls }) => record(calls),
  moment: (message) => emit("moment", message),
  cursor: mark,
  offline: ({ error }) => setProblem(sentence(error)),
};

export function connect() {
  const own = (current = socket(
    "events",
    Date.now() - cursorAt < RESUME_MS ? { after: cursor } : {},
  ));
  const drop = () => {
    clearTimeout(silence);
    own.onclose = own.onmessage = null;
    own.close();
    setProblem("The dashboard's server cannot be reached.");
    setTimeout(() => refused || connect(), retryMs);
    retryMs = Math.min(2 * retryMs, 3000);
  };
  let silence = setTimeout(drop, SILENCE_MS);
  own.onopen = () => followed && follow(followed);
  own.onclose = drop;
  own.onmessage = ({ data }) => {
    clearTimeout(silence);
    silence = setTimeout(drop, SILENCE_MS);
    const message = JSON.parse(data);
    handlers[message.type]?.(message);
  };
}
