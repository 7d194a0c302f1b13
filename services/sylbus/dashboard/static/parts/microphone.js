// The browser's microphone.

const REFUSALS = {
  NotAllowedError:
    "The browser may not use the microphone. Allow it in the address bar, and try again.",
  NotFoundError: "No microphone was found.",
  NotReadableError: "The microphone cannot be read. Another program may be using it.",
};

/** Calls `ondata({ samples, peak })` until `signal` aborts. Resolves to the sample rate. */
export async function microphone(signal, ondata) {
  if (!isSecureContext)
    throw new Error("Browsers offer the microphone only on localhost or over HTTPS.");
  const stream = await navigator.mediaDevices
    .getUserMedia({ audio: { channelCount: 1 } })
    .catch((error) => {
      throw new Error(REFUSALS[error.name] ?? error.message);
    });
  const context = new AudioContext(); // at the device's own rate, the only one that every browser allows
  const close = () => {
    for (const track of stream.getTracks()) track.stop();
    context.close();
  };
  signal.aborted ? close() : signal.addEventListener("abort", close);
  await context.audioWorklet.addModule(new URL("pcm-worklet.js", import.meta.url).href);
  signal.throwIfAborted();
  const node = new AudioWorkletNode(context, "pcm", {
    numberOfOutputs: 0,
    channelCount: 1,
    channelCountMode: "explicit",
  });
  node.port.onmessage = ({ data }) => signal.aborted || ondata(data);
  context.createMediaStreamSource(stream).connect(node);
  return context.sampleRate;
}
