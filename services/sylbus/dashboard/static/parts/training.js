// Retraining, its result, and the choice of model.
import { api, get } from "../api.js";
import { action, card, every, fill, h, load, problem } from "../dom.js";
import { number, percent, plural, when } from "../format.js";
import { loadModels, models } from "../topics.js";
import { meter } from "./bars.js";

const busy = (job) => job?.state === "queued" || job?.state === "running";
const nameOf = (version) => models.list.find((model) => model.version === version)?.name || version;

function comparison({ comparison: found }) {
  if (!found)
    return h(
      "p.hint",
      "There were too few examples to hold any back, so its accuracy is unknown. Correct a few more calls to see it.",
    );
  const side = (kind, label, accuracy) =>
    h(`div.${kind}`, h("span.muted", label), h("b", percent(accuracy)), meter(accuracy));
  return [
    h(
      "div.versus",
      side("old", "Old model", found.old_accuracy),
      side("new", "New model", found.new_accuracy),
    ),
    h(
      "p.hint",
      `Accuracy on your ${plural(found.examples, "example")}, each held back from training when it was tested. It says nothing about other calls. The old model is “${nameOf(found.old_model)}”.`,
    ),
  ];
}

export function training(signal) {
  const [result, note, list, modelNote, progress] = [
    h("div.result", { "aria-live": "polite" }),
    h("div"),
    h("div"),
    h("div"),
    h("span.muted"),
  ];
  let job, rescoring;

  const activate = (version, where) =>
    action(where, () =>
      api("PUT", "models/active", {}, { version }).then(showModels).then(showJob),
    );

  function showJob() {
    start.disabled = busy(job);
    if (!job) return fill(result);
    if (busy(job))
      return fill(
        result,
        h("p.working", job.state === "queued" ? "Waiting for a worker…" : "Training…"),
      );
    if (job.state === "failed") return fill(result, problem(`Retraining failed: ${job.error}`));
    const old = job.comparison?.old_model;
    const choice =
      models.active?.version === job.model
        ? [
            h("span.state.good", "New calls use the new model"),
            old &&
              old !== job.model &&
              h("button", { onclick: activate(old, note) }, "Switch back"),
          ]
        : h("button.primary", { onclick: activate(job.model, note) }, "Switch to the new model");
    fill(result, comparison(job), h("div.row", choice));
  }

  function modelLine(model) {
    const about = `${plural(model.topics.length, "topic")} · ${when(model.stored_at)} · ${model.version.slice(0, 8)}`;
    const use = h(
      "button",
      { onclick: activate(model.version, modelNote), "aria-label": `Use ${nameOf(model.version)}` },
      "Use",
    );
    return h(
      "li",
      h(
        "div",
        h("b", nameOf(model.version)),
        h("small", { title: model.topics.join(", ") }, about),
      ),
      model.active ? h("span.state.good", "In use") : use,
    );
  }

  const showModels = () =>
    load(list, () => loadModels().then(() => h("ul.items", models.list.map(modelLine))));

  function showRescoring() {
    rescore.disabled = busy(rescoring);
    const { state, done, total, error } = rescoring;
    fill(
      progress,
      state === "failed"
        ? problem(error)
        : state === "done"
          ? `Scored ${plural(done, "call")} again.`
          : total
            ? `${number(done)} of ${number(total)}`
            : "Waiting…",
    );
  }

  async function poll() {
    const { jobs } = await get("jobs", { id: ["retrain", rescoring?.id] });
    const next = jobs.find(({ id }) => id === "retrain");
    if (rescoring)
      showRescoring((rescoring = jobs.find(({ id }) => id === rescoring.id) ?? rescoring));
    if (JSON.stringify(next) === JSON.stringify(job)) return;
    if (next?.state === "done") await showModels();
    showJob((job = next));
  }

  const start = h("button.primary", "Retrain");
  start.onclick = action(note, async () => showJob((job = await api("POST", "jobs/retrain"))));
  const rescore = h("button", "Score past calls again");
  rescore.onclick = action(modelNote, async () => {
    if (
      confirm(
        "Replace the topics of all past calls with those of the model in use? Corrections stay.",
      )
    )
      showRescoring((rescoring = await api("POST", "jobs/rescore")));
  });

  showModels();
  action(note, poll)();
  every(0.5, signal, () => (busy(job) || busy(rescoring)) && action(note, poll)());
  const learns = h("p.hint");
  return {
    learns,
    cards: [
      card(["3. Retrain", start], learns, note, result),
      card(
        "Models",
        h("p.hint", "New calls use the model that you choose. Calls in progress keep theirs."),
        list,
        h("div.row", rescore, progress),
        modelNote,
      ),
    ],
  };
}
