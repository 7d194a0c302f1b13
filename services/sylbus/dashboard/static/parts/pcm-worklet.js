// Runs on the audio thread: posts the microphone's sound as 16-bit samples, 20 times a second.
registerProcessor(
  "pcm",
  class extends AudioWorkletProcessor {
    samples = new Int16Array(Math.round(sampleRate / 20));
    filled = 0;
    peak = 0;

    process([[channel = []]]) {
      for (const sample of channel) {
        this.samples[this.filled++] = 32767 * Math.max(-1, Math.min(1, sample));
        this.peak = Math.max(this.peak, Math.abs(sample));
        if (this.filled < this.samples.length) continue;
        this.port.postMessage({ samples: this.samples, peak: this.peak });
        this.filled = this.peak = 0;
      }
      return true;
    }
  },
);
