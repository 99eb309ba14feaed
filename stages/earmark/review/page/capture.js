// The microphone, as raw samples.

// These would treat most sounds but speech as noise, and remove them.
const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const REFUSALS = {
  NotAllowedError: "The browser has blocked the microphone. Allow it beside the address bar.",
  NotFoundError: "No microphone was found. Plug one in and try again.",
};

/** Start listening, and keep the last `keep_s`. `onlevel` gets the level from 0 to 1. */
export async function capture(keep_s, onlevel) {
  const stream = await navigator.mediaDevices.getUserMedia({ audio: UNPROCESSED }).catch((error) => {
    throw new Error(REFUSALS[error.name] ?? `The microphone cannot be used: ${error.message}`);
  });
  const context = new AudioContext();
  await context.audioWorklet.addModule("capture-worklet.js");
  const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
  const node = new AudioWorkletNode(context, "capture", mono);
  const blocks = [];
  let peak = 0;
  node.port.onmessage = ({ data }) => {
    blocks.push(data);
    if (blocks.length * data.length > keep_s * context.sampleRate) blocks.shift();
    peak = Math.max(0.99 * peak, ...data);
    onlevel(Math.max(0, 1 + Math.log10(peak) / 3));
  };
  context.createMediaStreamSource(stream).connect(node);
  return {
    wav: () => asWav(blocks, context.sampleRate),
    stop() {
      node.port.onmessage = null;
      stream.getTracks().forEach((track) => track.stop());
      context.close();
      onlevel(0);
    },
  };
}

function asWav(blocks, rate) {
  const bytes = blocks.reduce((sum, block) => sum + block.byteLength, 0);
  const [u16, u32] = [Uint16Array, Uint32Array].map((Type) => (...values) => Type.from(values));
  const [FLOAT, CHANNELS] = [3, 1];
  const format = [u16(FLOAT, CHANNELS), u32(rate, 4 * rate), u16(4, 32)];
  const header = ["RIFF", u32(36 + bytes), "WAVEfmt ", u32(16), ...format, "data", u32(bytes)];
  return new Blob([...header, ...blocks]);
}
