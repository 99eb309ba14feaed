// A stretch of a recording with its axes, a playhead, and the settings for seeing and hearing it.

import { frequencyTicks, timeTicks } from "./axes.js";
import { button, fill, h, menu } from "./dom.js";
import { clamp, kilohertz } from "./format.js";
import * as player from "./player.js";
import { loadTiles, paint } from "./tiles.js";

const MIN_VIEW_SAMPLES = 2000;
const SETTLE_MS = 70; // While a view is dragged or zoomed, the tiles at hand are stretched.
const ULTRASONIC_RATE = 192_000;
const SLOWDOWNS = [1, 2, 4, 10, 20];
const BANDS = [1, 2, 4, 8, 16];

const settingsByRate = new Map();

/** Recordings at one sample rate share their speed and their band. */
export function settingsFor(rate) {
  if (!settingsByRate.has(rate)) {
    settingsByRate.set(rate, { slowdown: rate >= ULTRASONIC_RATE ? 10 : 1, band: 1 });
  }
  return settingsByRate.get(rate);
}

export class Spectrogram {
  view = null; // {file, duration_s, sample_rate, start_s, end_s}
  onchange = () => {};
  layer = h(".layer");
  settings = h(".row");
  #tiles = [];
  #timer;
  #canvas = h("canvas", { role: "img", "aria-label": "Spectrogram" });
  #playhead = h(".playhead", { hidden: true });
  #status = h(".status");
  #times = h(".times");
  #frequencies = h(".frequencies");
  plot = h(".plot", this.#canvas, this.layer, this.#playhead, this.#status);
  element = h(".spectrogram", h(".unit", "kHz"), this.#frequencies, this.plot, this.#times);

  /** `chosenSpan` gives what the play button plays. */
  constructor(chosenSpan) {
    this.toggle = () => (player.position() === null ? this.play(chosenSpan()) : player.stop());
    this.playButton = button("Play", this.toggle, { key: "Space", kind: "play" });
    new ResizeObserver(() => this.view && this.#changed(0)).observe(this.plot);
  }

  get band() {
    return settingsFor(this.view.sample_rate).band;
  }

  get top_hz() {
    return this.view.sample_rate / 2 / this.band;
  }

  open(view) {
    player.stop();
    [this.view, this.#tiles] = [view, []];
    this.#showSettings();
    this.#changed(0);
  }

  /** Show `length_s` from `start_s`, or as near to that as the recording allows. */
  moveTo(start_s, length_s = this.view.end_s - this.view.start_s) {
    const { duration_s, sample_rate } = this.view;
    length_s = Math.min(Math.max(length_s, MIN_VIEW_SAMPLES / sample_rate), duration_s);
    start_s = clamp(start_s, 0, duration_s - length_s);
    this.view = { ...this.view, start_s, end_s: start_s + length_s };
    this.#changed(SETTLE_MS);
  }

  pan(views) {
    this.moveTo(this.timeAt(views));
  }

  /** Zoom in by a factor, keeping the time at `share` of the width in place. */
  zoom(factor, share = 0.5) {
    const length_s = (this.view.end_s - this.view.start_s) / factor;
    this.moveTo(this.timeAt(share) - share * length_s, length_s);
  }

  timeAt(share) {
    return this.view.start_s + share * (this.view.end_s - this.view.start_s);
  }

  shareAt(seconds) {
    return (seconds - this.view.start_s) / (this.view.end_s - this.view.start_s);
  }

  shareOf(pointer) {
    const { left, width } = this.plot.getBoundingClientRect();
    return (pointer.clientX - left) / width;
  }

  /** The CSS properties that lay an element over a span. */
  placed({ start_s, end_s }) {
    const share = (seconds) => clamp(this.shareAt(seconds), -0.02, 1.02);
    return { "--from": share(start_s), "--to": share(end_s) };
  }

  play({ start_s, end_s }) {
    const { file, sample_rate } = this.view;
    const done = player.play({ file, start_s, end_s }, settingsFor(sample_rate).slowdown);
    this.#follow();
    return done;
  }

  #follow(before = 0) {
    const seconds = player.position();
    const share = seconds === null ? 0 : this.shareAt(seconds);
    this.#playhead.hidden = seconds === null;
    this.#playhead.style.setProperty("--at", share);
    this.playButton.firstChild.data = seconds === null ? "Play" : "Stop";
    this.playButton.classList.toggle("playing", seconds !== null);
    if (share > 1.001 && before <= 1.001) this.moveTo(seconds);
    if (seconds !== null) requestAnimationFrame(() => this.#follow(share));
  }

  #showSettings() {
    const rate = this.view.sample_rate;
    const own = settingsFor(rate);
    const speeds = SLOWDOWNS.map((by) => [by, by === 1 ? "Normal" : `${by}× slower`]);
    const bands = BANDS.map((band) => [band, kilohertz(100 * Math.round(rate / 200 / band))]);
    fill(
      this.settings,
      menu("Speed", speeds, own.slowdown, (by) => ((own.slowdown = by), player.stop())),
      menu("Up to", bands, own.band, (band) => {
        [own.band, this.#tiles] = [band, []];
        this.#changed(0);
      }),
    );
  }

  #changed(delay) {
    if (!this.plot.clientWidth) return;
    this.#draw();
    this.onchange();
    this.plot.ariaBusy = true;
    clearTimeout(this.#timer);
    const timer = (this.#timer = setTimeout(async () => {
      const loaded = loadTiles({ ...this.view, band: this.band }, this.plot.clientWidth);
      const [{ value = [], reason }] = await Promise.allSettled([loaded]);
      if (timer !== this.#timer) return;
      paint((this.#tiles = value));
      this.#status.textContent = reason?.message ?? "";
      this.plot.ariaBusy = false;
      this.#draw();
    }, delay));
  }

  #draw() {
    const { clientWidth, clientHeight } = this.plot;
    const width = (this.#canvas.width = clientWidth * devicePixelRatio);
    const height = (this.#canvas.height = clientHeight * devicePixelRatio);
    const pen = this.#canvas.getContext("2d");
    for (const { canvas, start_s, end_s } of this.#tiles) {
      const [left, right] = [start_s, end_s].map((at) => Math.round(this.shareAt(at) * width));
      pen.drawImage(canvas, left, 0, right - left, height);
    }
    fill(this.#times, timeTicks(this.view.start_s, this.view.end_s, clientWidth));
    fill(this.#frequencies, frequencyTicks(this.top_hz, clientHeight));
  }
}
