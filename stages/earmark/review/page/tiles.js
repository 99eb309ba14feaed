// Pieces of a spectrogram, fetched as levels and coloured to suit those that are in view.

import { getBytes, remembered } from "./api.js";
import { palette } from "./colours.js";

const SIZE = 256;
const MIN_RANGE = 2 * 30; // Levels are half decibels.
const MAX_RANGE = 2 * 70;

const loadTile = remembered(300, async (file, band, start_s, end_s) => {
  const levels = new Uint8Array(await getBytes("tile", { file, band, start_s, end_s }));
  const histogram = new Uint32Array(256);
  for (const level of levels) histogram[level] += 1;
  return { start_s, end_s, levels, histogram, canvas: new OffscreenCanvas(SIZE, SIZE) };
});

/** The tiles that cover a view. Their lengths are powers of two, so that views share them. */
export function loadTiles({ file, band, start_s, end_s }, pixels) {
  const length = 2 ** Math.round(Math.log2(((end_s - start_s) * SIZE) / pixels));
  const tiles = [];
  for (let number = Math.floor(start_s / length); number * length < end_s; number++) {
    tiles.push(loadTile(file, band, number * length, (number + 1) * length));
  }
  return Promise.all(tiles);
}

/** Colour tiles alike: their usual level dark and their loudest bright, however faint they are. */
export function paint(tiles) {
  const counts = new Array(256).fill(0);
  for (const { histogram } of tiles) histogram.forEach((own, level) => (counts[level] += own));
  counts[0] = 0; // Digital silence, and what lies past the end.
  const total = counts.reduce((sum, own) => sum + own);
  const quantile = (share) => {
    let below = 0;
    return counts.findIndex((own) => (below += own) >= share * total);
  };
  const [usual, loudest] = [quantile(0.35), quantile(0.9995)];
  const low = Math.max(usual, loudest - MAX_RANGE);
  const colours = palette(low, Math.max(loudest, low + MIN_RANGE));
  for (const { levels, canvas } of tiles) {
    const image = new ImageData(SIZE, SIZE);
    const pixels = new Uint32Array(image.data.buffer);
    for (let i = 0; i < levels.length; i++) pixels[i] = colours[levels[i]];
    canvas.getContext("2d").putImageData(image, 0, 0);
  }
}
