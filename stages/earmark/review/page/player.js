// The page's one player, so that one sound stops another.

import { getBytes, remembered } from "./api.js";

const PIECE_S = 20; // As heard. A long span is fetched and played a piece at a time.

let context;
let playing = null;

const loadPiece = remembered(24, async (file, start_s, end_s, slowdown) => {
  const wav = await getBytes("sound", { file, start_s, end_s, slowdown });
  context ??= new AudioContext();
  return context.decodeAudioData(wav);
});

export const preload = ({ file, start_s, end_s }, slowdown) =>
  loadPiece(file, start_s, Math.min(end_s, start_s + PIECE_S / slowdown), slowdown);

export function stop() {
  playing?.sources.forEach((source) => source.stop());
  playing = null;
}

/** Resolves once the span has been played or stopped. */
export async function play(span, slowdown) {
  stop();
  const own = (playing = { span, slowdown, sources: [] });
  try {
    let [ended, at] = [Promise.resolve(), 0];
    for (let start_s = span.start_s; start_s < span.end_s; start_s += PIECE_S / slowdown) {
      const buffer = await preload({ ...span, start_s }, slowdown);
      if (playing !== own) return;
      if (!navigator.userActivation.hasBeenActive) return; // No sound is allowed before a click.
      context.resume();
      at = Math.max(at, context.currentTime);
      own.began = at - (start_s - span.start_s) * slowdown;
      const source = new AudioBufferSourceNode(context, { buffer });
      source.connect(context.destination);
      source.start(at);
      own.sources = [...own.sources.slice(-1), source];
      at += buffer.duration;
      await ended; // Stay one piece ahead.
      ended = new Promise((resolve) => (source.onended = resolve));
    }
    await ended;
  } finally {
    if (playing === own) stop();
  }
}

/** The time in its recording that is being heard, or null. */
export function position() {
  if (!playing) return null;
  const heard_s = playing.began === undefined ? 0 : context.currentTime - playing.began;
  return Math.min(playing.span.start_s + heard_s / playing.slowdown, playing.span.end_s);
}
