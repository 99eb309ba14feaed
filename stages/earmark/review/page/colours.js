// The colours of classes, and of levels in a spectrogram.

const CLASS_COLOURS = [
  "#3ddbb4", "#ffb938", "#6cb8ff", "#ff8a7a", "#c3a1ff",
  "#b5dd4c", "#ff8fd0", "#5fdcec", "#e0b98f", "#b6c2d4",
];
const LEVEL_STOPS = [
  [11, 14, 26], [33, 25, 74], [94, 32, 114], [168, 52, 106], [231, 102, 66], [250, 184, 78],
  [253, 248, 200],
];

const assigned = new Map();

/** Classes take the colours in turn, and keep theirs while the page is open. */
export function colourOf(label) {
  if (!label) return CLASS_COLOURS.at(-1);
  if (!assigned.has(label)) assigned.set(label, assigned.size % CLASS_COLOURS.length);
  return CLASS_COLOURS[assigned.get(label)];
}

/** For each byte of a tile, its pixel as RGBA in one number: dark at `low`, bright at `high`. */
export function palette(low, high) {
  const pixels = new Uint8ClampedArray(4 * 256);
  const last = LEVEL_STOPS.length - 1;
  for (let level = 0; level < 256; level++) {
    const place = last * Math.min(Math.max((level - low) / (high - low), 0), 1);
    const stop = Math.min(Math.floor(place), last - 1);
    const [from, to] = [LEVEL_STOPS[stop], LEVEL_STOPS[stop + 1]];
    pixels.set([...from.map((own, i) => own + (to[i] - own) * (place - stop)), 255], 4 * level);
  }
  return new Uint32Array(pixels.buffer);
}
