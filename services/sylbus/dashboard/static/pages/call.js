// One call.
import { api, get } from "../api.js";
import { action, every, field, fill, h, heading, problem, setText } from "../dom.js";
import { callName, clock, labels, percent, when } from "../format.js";
import { conversation } from "../parts/conversation.js";
import { correction } from "../parts/correction.js";
import { length } from "../stream.js";
import { callChip, confidence, title } from "../topics.js";

const ENDINGS = {
  timeout: "Ended: its source went away",
  shutdown: "Ended: capture was stopped",
  idle: "Ended: no more audio came",
  error: "Ended by an error",
};

export default function callPage(main, { query, signal }) {
  const id = query.get("id") ?? "";
  const name = { id, started_at: query.get("started_at") };
  const at = query.has("t") && {
    start: Number(query.get("t")),
    end: Number(query.get("end")),
    revision: Number(query.get("revision")),
  };
  const [state, verdict, facts, tools, note, elapsed] = [
    h("span"),
    h("span.verdict"),
    h("dl.facts"),
    h("div.tools"),
    h("div"),
    h("dd"),
  ];
  const lessons = get("lessons").then(
    (found) => found.lessons.map((lesson) => lesson.topic),
    () => [],
  );
  const own = new AbortController();
  signal.addEventListener("abort", () => own.abort());
  let latest, hasTools;
  document.title = `${id} · Sylbus`;

  function onfail(error) {
    if (own.signal.aborted) return;
    own.abort();
    fill(main, heading(id || "Call"), problem(error), h("a", { href: "/calls" }, "All calls"));
  }

  function showFacts(call) {
    const fact = (label, value) =>
      h("div", h("dt", label), value.nodeType ? value : h("dd", value));
    const recording =
      call.recording &&
      h("dd", h("a", { href: call.recording, target: "_blank", rel: "noreferrer" }, "Open"));
    fill(
      facts,
      fact("Started", when(call.started_at)),
      fact("Length", elapsed),
      labels(call).map(([label, value]) => fact(title(label), value)),
      fact("Source", call.source),
      recording && fact("Recording", recording),
    );
  }

  async function showTools(call) {
    const onclick = action(note, async () => {
      if (!confirm(`Erase ${id} everywhere? This cannot be undone.`)) return;
      await api("DELETE", "call", callName(call));
      onfail(new Error("This call was erased."));
    });
    fill(
      tools,
      field("True topic", correction(call, await lessons, note)),
      h("button.danger", { onclick }, "Erase"),
    );
  }

  function onchange(call) {
    if (!latest) showFacts(call);
    if (!hasTools && "corrected_topic" in call) hasTools = showTools(call);
    latest = call;
    state.className = `state pill ${call.final ? "" : "good"}`;
    setText(state, call.final ? (ENDINGS[call.end_reason] ?? "Ended") : "Live");
    fill(
      verdict,
      callChip(call),
      call.utterances > 0 && h("span.value", percent(confidence(call))),
    );
    setText(elapsed, clock(length(call)));
  }

  fill(main, heading(id, state, verdict, tools), facts, note);
  main.append(conversation(name, own.signal, { onchange, onfail, at }));
  every(1, own.signal, () => latest && setText(elapsed, clock(length(latest))));
}
