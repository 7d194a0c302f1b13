// Correct calls, add topics, retrain, and choose a model.
import { api, get } from "../api.js";
import { action, card, check, empty, field, fill, h, heading, load, setText } from "../dom.js";
import { callLink, callName, percent, plural } from "../format.js";
import { correction } from "../parts/correction.js";
import { training } from "../parts/training.js";
import { callChip, chip, confidence, ordered, title } from "../topics.js";

const RECENT = 100;
const SHOWN = 6;

/** The utterance that says most about a call: the one with most phrases, or else the longest. */
function telling(moments) {
  const [best] = [...moments].sort(
    (a, b) => b.phrases.length - a.phrases.length || b.syllables.length - a.syllables.length,
  );
  return best ? best.text || best.syllables.map(([phones]) => phones).join(" · ") : "";
}

export default function teach(main, { signal }) {
  const trainer = training(signal);
  const [calls, callNote, lessons, lessonNote] = [h("div"), h("div"), h("div"), h("div")];
  const topic = h("input", {
    required: true,
    placeholder: "Billing dispute",
    list: "known-topics",
    autocomplete: "off",
  });
  const phrases = h("textarea", {
    required: true,
    rows: 4,
    placeholder: "I was charged twice\nI don't recognize this payment\nI want to dispute a charge",
  });
  let taught = [],
    onlyCorrected = false;

  function callLine(call, quoted) {
    const about = h(
      "span.verdict",
      callChip(call),
      h("span.value", percent(confidence(call))),
      h("a", { href: callLink(call) }, call.call),
    );
    const excerpt = h("p.excerpt", { dir: "auto" });
    if (quoted)
      get("call", callName(call)).then(
        ({ moments }) => setText(excerpt, (excerpt.title = telling(moments))),
        () => {},
      );
    const menu = correction(
      call,
      taught.map((lesson) => lesson.topic),
      callNote,
      showLessons,
    );
    return h("li", { "data-call": call.call }, h("div", quoted && excerpt, about), menu);
  }

  const showCalls = () =>
    load(calls, async () => {
      const found = (
        await get("calls", {
          limit: RECENT,
          ...(onlyCorrected ? { corrected: true } : { live: false }),
        })
      ).calls;
      const unsure = found
        .filter((call) => call.utterances)
        .sort((a, b) => confidence(a) - confidence(b));
      const shown = onlyCorrected ? found : unsure.slice(0, SHOWN);
      return shown.length
        ? h(
            "ul.items",
            shown.map((call, i) => callLine(call, i < SHOWN)),
          )
        : empty(onlyCorrected ? "No call has been corrected." : "No calls have ended yet.");
    });

  const save = (name, lines) =>
    api("PUT", "lessons", {}, { topic: name, phrases: lines }).then(showLessons).then(showCalls);

  let editing;
  function lessonLine(lesson) {
    const edit = () => {
      [editing, topic.value, phrases.value] = [
        lesson.topic,
        lesson.topic,
        lesson.phrases.join("\n"),
      ];
      phrases.focus();
    };
    const remove = action(
      lessonNote,
      async () =>
        confirm(
          `Remove the ${plural(lesson.phrases.length, "phrase")} of ${title(lesson.topic)}?`,
        ) && save(lesson.topic, []),
    );
    const button = (label, onclick) =>
      h("button.quiet", { onclick, "aria-label": `${label} ${title(lesson.topic)}` }, label);
    return h(
      "li",
      h("div", chip(lesson.topic), h("small", lesson.phrases.join(" · "))),
      button("Edit", edit),
      button("Remove", remove),
    );
  }

  function showLessons() {
    return load(lessons, async () => {
      const found = await get("lessons");
      taught = found.lessons;
      const corrected = found.corrections.reduce((sum, { calls }) => sum + calls, 0);
      const written = taught.reduce((sum, lesson) => sum + lesson.phrases.length, 0);
      const news = `A new model learns from ${plural(corrected, "corrected call")} and ${plural(written, "phrase")}. Nothing changes until you switch to it.`;
      setText(trainer.learns, corrected + written ? news : "Correct a call or add a topic first.");
      return h("ul.items", taught.map(lessonLine));
    });
  }

  const onsubmit = action(lessonNote, async (event) => {
    // "Lost card", as the pages write it, is the topic lost_card and not a new one.
    const typed = topic.value.trim();
    const name =
      ordered(taught.map((lesson) => lesson.topic)).find(
        (known) => title(known).toLowerCase() === title(typed).toLowerCase(),
      ) ?? typed;
    const lines = phrases.value
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
    if (!lines.length) throw new Error("Give at least one phrase.");
    const kept =
      name === editing ? [] : (taught.find((lesson) => lesson.topic === name)?.phrases ?? []);
    await save(name, [...new Set([...kept, ...lines])]);
    editing = null;
    event.target.reset();
  });

  const form = h(
    "form.stack",
    { onsubmit },
    field("Topic", topic),
    h(
      "datalist",
      { id: "known-topics" },
      ordered().map((known) => h("option", { value: title(known) })),
    ),
    field("What callers say, one phrase a line", phrases),
    h("div.row", h("button", "Save phrases")),
    lessonNote,
  );
  const corrected = check("Corrected only", (on) => showCalls((onlyCorrected = on)));
  fill(
    main,
    heading("Teach it"),
    h(
      "div.halves",
      card(
        ["1. Correct calls", corrected],
        h(
          "p.hint",
          "Recent calls that it was least sure of. Others are corrected on their own page.",
        ),
        callNote,
        calls,
      ),
      card(
        "2. Add a topic",
        h("p.hint", "A new topic needs a few phrases; ten are better. Known topics take more too."),
        form,
        lessons,
      ),
      trainer.cards,
    ),
  );
  showLessons().then(showCalls);
}
