// Both speakers' words, with the phrases that moved the topic and the alerts marked.
import { h } from "../dom.js";
import { callLink, clock, speaker } from "../format.js";
import { alertTitle, tint, title } from "../topics.js";

const [FIRST_SLICE, SLICE] = [30, 200];
const afterPaint = (work) => requestAnimationFrame(() => setTimeout(work));

/** Tokens are [text, start, end]. A run of them under the same mark becomes one element. */
function marked(tokens, marks, separator) {
  const runs = [];
  for (const [text, start, end] of tokens) {
    const middle = (start + end) / 2;
    const mark = marks.find((one) => one.start <= middle && middle <= one.end);
    if (runs.length && runs.at(-1).mark === mark) runs.at(-1).texts.push(text);
    else runs.push({ mark, texts: [text] });
  }
  return runs.map(({ mark, texts }, i) => {
    const text = texts.join(separator);
    return [
      i > 0 && separator,
      mark ? h(`mark.${mark.kind}`, { title: mark.title, style: mark.style ?? {} }, text) : text,
    ];
  });
}

const unbroken = ([phones, ...times]) => [phones.replaceAll(" ", "\u00a0"), ...times];

/** The address of a moment in the recording, as a media fragment. */
const recordingAt = (call, seconds) => `${call.recording.split("#")[0]}#t=${seconds.toFixed(1)}`;

function turn(call, moment, hit) {
  const marks = [
    ...(hit?.revision === moment.revision ? [{ ...hit, kind: "hit" }] : []),
    ...moment.alerts
      .filter((alert) => alert.phrase)
      .map((alert) => ({ ...alert, kind: "alert", title: `Alert: ${alertTitle(alert)}` })),
    ...moment.phrases.map((phrase) => ({
      ...phrase,
      kind: "phrase",
      title: `Speaks for ${title(phrase.topic).toLowerCase()}`,
      style: tint(phrase.topic),
    })),
  ];
  const syllables = () => marked(moment.syllables.map(unbroken), marks, "\u00a0· ");
  const words = moment.error
    ? h("p.muted", "This could not be transcribed.")
    : moment.words.length
      ? h("p.words", { dir: "auto" }, marked(moment.words, marks, " "))
      : moment.syllables.length
        ? h("p.syllables.only", syllables())
        : h("p.muted", "No words were made out.");
  const element = h(
    `li.turn.side-${moment.channel % 2}`,
    h(
      "header",
      h("b", speaker(call, moment.channel)),
      h(
        "a.at",
        { href: callLink(call, moment.start), title: "A link to this moment" },
        clock(moment.start),
      ),
      call.recording &&
        h(
          "a.listen",
          { href: recordingAt(call, moment.start), target: "_blank", rel: "noreferrer" },
          "Listen",
        ),
    ),
    h("div.said", words),
    moment.alerts.map((alert) => h("p.flag", alertTitle(alert))),
  );
  element.moment = moment;
  // Most readers never ask for syllables, so they are made on request.
  element.addSyllables = () => {
    if (moment.words.length && moment.syllables.length) words.after(h("p.syllables", syllables()));
    element.addSyllables = () => {};
  };
  return element;
}

export function transcript() {
  const element = h("ol.transcript", { tabindex: 0, "aria-label": "Transcript" });
  let withSyllables = false;
  const waiting = []; // a long call shows its start at once, and the rest a slice at a time

  function build(count) {
    const slice = waiting.splice(0, count);
    const isLive = slice.some(({ call }) => !call.final);
    const atEnd = isLive && element.scrollHeight - element.scrollTop - element.clientHeight < 60;
    for (const { call, moment, hit } of slice) {
      const added = turn(call, moment, hit);
      if (withSyllables) added.addSyllables();
      let before = element.lastChild; // the two speakers' utterances arrive out of step
      while (before && before.moment.start > moment.start) before = before.previousSibling;
      before ? before.after(added) : element.prepend(added);
    }
    if (atEnd) element.scrollTop = element.scrollHeight;
    if (waiting.length) afterPaint(() => build(SLICE));
  }

  return {
    element,
    add(call, moments, hit) {
      for (const moment of moments) waiting.push({ call, moment, hit });
      build(call.final ? FIRST_SLICE : Infinity); // a live one is read at its end
    },
    showSyllables(on) {
      withSyllables = on;
      if (on) for (const child of element.children) child.addSyllables();
      element.classList.toggle("with-syllables", on);
    },
    /** Scrolls to an utterance and points it out. */
    reveal(moment) {
      build(Infinity);
      const found = [...element.children].find(
        (child) => child.moment.revision === moment.revision,
      );
      element.querySelector(".current")?.classList.remove("current");
      found.classList.add("current");
      const scroll = () => {
        element.scrollTop = found.offsetTop - element.clientHeight / 3;
        found.scrollIntoView({ block: "nearest" });
      };
      scroll();
      afterPaint(scroll); // once its neighbours have their true sizes
    },
  };
}
