// Speak, or drop a recording, and watch the bars move.
import { sentence, socket } from "../api.js";
import { card, check, fill, h, heading, problem } from "../dom.js";
import { callLink, callName } from "../format.js";
import { meter, setMeter } from "../parts/bars.js";
import { conversation } from "../parts/conversation.js";
import { microphone } from "../parts/microphone.js";

const PIECE_BYTES = 2 ** 19;
const MOST_FILE_MB = 100;

/** Opens a call. Resolves to its socket, once audio may be sent. */
function open(start, signal, onmessage) {
  return new Promise((resolve) => {
    const own = socket("try");
    signal.addEventListener("abort", () => own.close());
    own.onopen = () => resolve((own.send(JSON.stringify(start)), own));
    own.onmessage = ({ data }) => signal.aborted || onmessage(JSON.parse(data));
    own.onclose = () =>
      signal.aborted ||
      onmessage({ type: "error", error: "the connection to the dashboard was lost" });
  });
}

export default function tryIt(main, { signal }) {
  const [status, note, view, level] = [
    h("span.verdict", { role: "status" }),
    h("div"),
    h("div"),
    meter(),
  ];
  const speak = h(
    "button.primary",
    { onclick: () => (hangUp ? hangUp() : attempt(listen)) },
    "Start speaking",
  );
  const picker = h("input", {
    type: "file",
    hidden: true,
    onchange: () => tryFile(picker.files[0]),
  });
  const choose = h("button", { onclick: () => picker.click() }, "Choose a file");
  const stop = h("button", { hidden: true, onclick: () => finish("Stopped") }, "Stop");
  let trial = new AbortController(),
    shown = new AbortController(),
    hangUp,
    link,
    realtime = true;

  const setStatus = (words, kind = "") =>
    fill(status, words && h("span", { class: `state pill ${kind}` }, words), link);

  function show(call) {
    shown.abort();
    shown = new AbortController();
    link = call && h("a", { href: callLink(call) }, call.call);
    fill(view, conversation(call && callName(call), shown.signal));
  }

  function finish(words, error) {
    trial.abort();
    [hangUp, speak.textContent, speak.disabled, stop.hidden] = [
      null,
      "Start speaking",
      false,
      true,
    ];
    setMeter(level, 0);
    setStatus(words);
    fill(note, error && problem(error));
  }

  async function attempt(feed) {
    finish();
    show(null);
    setStatus("Starting");
    const own = (trial = new AbortController());
    const connect = (start, onstart) =>
      open(start, own.signal, (message) => {
        if (message.type === "error") return finish("", sentence(message.error));
        if (message.type === "ended") return finish("Ended");
        show(message);
        onstart();
      });
    await feed(connect, own.signal).catch((error) => own.signal.aborted || finish("", error));
  }

  async function listen(connect, ended) {
    const capturing = new AbortController();
    ended.addEventListener("abort", () => capturing.abort());
    speak.disabled = true;
    const early = []; // what is said while the call is being opened
    let call;
    const rate = await microphone(capturing.signal, ({ samples, peak }) => {
      setMeter(level, Math.sqrt(peak));
      call ? call.send(samples) : early.push(samples);
    });
    call = await connect({ sample_rate: rate }, () => hangUp && setStatus("Listening", "good"));
    for (const samples of early) call.send(samples);
    [speak.textContent, speak.disabled] = ["Stop", false];
    hangUp = () => {
      capturing.abort();
      call.send("end");
      [hangUp, speak.disabled] = [null, true];
      setStatus("Finishing");
    };
  }

  function tryFile(file) {
    picker.value = "";
    if (!file) return;
    attempt(async (connect, ended) => {
      if (file.size > MOST_FILE_MB * 2 ** 20)
        throw new Error(
          `A recording may take ${MOST_FILE_MB} MB here. Use “sylbus ingest” for larger ones.`,
        );
      stop.hidden = false;
      const aloud = realtime;
      const call = await connect({ file: file.name, realtime }, () => {
        setStatus(aloud ? "Playing" : "Working", "good");
        if (aloud) playAloud(file, ended);
      });
      for (let at = 0; at < file.size && !ended.aborted; at += PIECE_BYTES)
        call.send(await file.slice(at, at + PIECE_BYTES).arrayBuffer());
      if (!ended.aborted) call.send("end");
    });
  }

  function playAloud(file, ended) {
    const player = new Audio(URL.createObjectURL(file));
    player.play().catch(() => {}); // browsers know fewer formats than Sylbus; it then plays silently
    ended.addEventListener("abort", () => {
      player.pause();
      URL.revokeObjectURL(player.src);
    });
  }

  const dragged = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    main.classList.toggle("dropping", event.type === "dragover");
    if (event.type === "drop") tryFile(event.dataTransfer.files[0]);
  };
  for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, dragged, { signal });
  signal.addEventListener("abort", () => [trial, shown].forEach((part) => part.abort()));

  fill(
    main,
    heading(
      "Try it",
      status,
      h("span.tools.muted", "A trial is archived like any call. Its audio is not kept."),
    ),
    h(
      "div.sources",
      card(
        "Speak",
        h("p.hint", "Say why you are calling, as in “I lost my card yesterday”."),
        h("div.row", speak, level),
      ),
      card(
        "Or drop a recording",
        h("p.hint", "WAV, MP3, M4A, Opus or almost any other, anywhere on this page."),
        h(
          "div.row",
          choose,
          picker,
          check("Play at real speed", (on) => (realtime = on), true),
          stop,
        ),
      ),
    ),
    note,
    view,
  );
  show(null);
}
