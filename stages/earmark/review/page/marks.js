// The labelled spans of the open recording: drawn over its spectrogram, and edited by dragging.

import { get } from "./api.js";
import { colourOf } from "./colours.js";
import { drag, fill, h } from "./dom.js";
import { clamp } from "./format.js";
import { pickClass } from "./picker.js";
import { project, save } from "./project.js";

const CLICK_PIXELS = 4; // A shorter drag is a click.
const MOST_DRAWN = 600;

const isSame = (span, other) =>
  span.label === other?.label && Math.abs(span.start_s - other.start_s) < 1e-3;

export class Marks {
  spans = [];
  whole = []; // Labels of the whole recording.
  suggested = [];
  selected = null;
  cursor_s = null;
  #draft = null; // The span under the pointer, until the server has it.
  #asked = 0;

  constructor(spectrogram, onchange) {
    Object.assign(this, { spectrogram, onchange });
    spectrogram.plot.onpointerdown = (down) => down.button === 0 && this.#mark(down);
  }

  clear() {
    Object.assign(this, { spans: [], whole: [], suggested: [], selected: null, cursor_s: null });
    this.#draft = null;
    this.#asked += 1;
  }

  async load() {
    const [{ file }, turn] = [this.spectrogram.view, ++this.#asked];
    const { marks, suggested } = await get("marks", { file });
    if (turn !== this.#asked || project.unsaved) return; // A newer answer is on its way.
    if (this.#draft?.is_saved) this.#draft = null;
    this.spans = marks.filter((mark) => mark.start_s !== null);
    this.whole = marks.filter((mark) => mark.start_s === null);
    this.suggested = suggested;
    const was = this.selected;
    const kept = this.spans.find((span) => isSame(span, was));
    this.select(kept ?? (was?.is_suggestion && suggested.some((s) => isSame(s, was)) ? was : null));
  }

  select(span) {
    this.selected = span;
    this.draw();
    this.onchange();
  }

  /** Take one mark away, put another in, or both. A folder's own label is overridden, not erased. */
  async replace(old, fresh) {
    const verdict = ({ file, start_s, end_s, label, chosen_by, low_hz, high_hz }, answer) =>
      ({ file, start_s, end_s, label, answer, chosen_by, low_hz, high_hz });
    const add = [old?.from_folder && verdict(old, "absent"), fresh && verdict(fresh, "present")];
    const remove = old && !old.from_folder ? [verdict(old)] : [];
    const draft = this.#draft;
    this.selected = fresh;
    this.#asked += 1;
    try {
      await save("verdicts", { add: add.filter(Boolean), remove });
    } finally {
      if (draft) draft.is_saved = true;
      await this.load();
    }
  }

  /** Ask for the class of a new span, or for another class for an old one. */
  async name(span, old = null) {
    const label = await pickClass("What is this sound?");
    if (label) return this.replace(old, { file: this.spectrogram.view.file, ...span, label });
    this.#draft = null;
    this.draw();
  }

  draw() {
    const { view, layer } = this.spectrogram;
    const inView = (spans) =>
      spans.filter((s) => s.end_s >= view.start_s && s.start_s <= view.end_s).slice(0, MOST_DRAWN);
    const cursor = this.cursor_s !== null && { "--at": this.spectrogram.shareAt(this.cursor_s) };
    fill(
      layer,
      inView(this.suggested).map((span) => this.#suggestion(span)),
      inView(this.spans.filter((span) => !isSame(span, this.#draft?.old))).map((s) => this.#box(s)),
      this.#draft && this.#box(this.#draft),
      cursor && h(".cursor", cursor),
    );
  }

  #box(span) {
    const below = (hertz) => clamp(hertz / this.spectrogram.top_hz, 0, 1);
    const handle = (...edges) => (down) => this.#move(down, span, edges);
    const chosen = span === (this.#draft ?? this.selected);
    return h(
      chosen ? ".span.selected" : ".span",
      {
        ...this.spectrogram.placed(span),
        "--low": Math.min(below(span.low_hz ?? 0), 0.9),
        "--high": below(span.high_hz ?? Infinity),
        "--colour": colourOf(span.label),
        title: span.label,
        onpointerdown: handle("start_s", "end_s"),
      },
      span.label && h("span.tag", span.label),
      h(".edge", { onpointerdown: handle("start_s") }),
      h(".edge", { onpointerdown: handle("end_s") }),
    );
  }

  #suggestion(span) {
    const onpointerdown = (down) => {
      down.stopPropagation();
      this.select({ ...span, chosen_by: "model", is_suggestion: true });
      this.spectrogram.play(span);
    };
    const look = { ...this.spectrogram.placed(span), "--colour": colourOf(span.label) };
    return h(".suggestion", { ...look, title: `${span.label}?`, onpointerdown }, `${span.label}?`);
  }

  #timeOf(pointer) {
    return this.spectrogram.timeAt(clamp(this.spectrogram.shareOf(pointer), 0, 1));
  }

  /** Show the span that `shaped` makes of the pointer's time, and finish with a drag or a click. */
  #drag(down, shaped, ondrag, onclick) {
    down.stopPropagation();
    this.#draft = null;
    const onmove = (pointer) => {
      if (!this.#draft && Math.abs(pointer.clientX - down.clientX) < CLICK_PIXELS) return;
      this.#draft = shaped(this.#timeOf(pointer));
      this.draw();
    };
    drag(down, onmove, () => (this.#draft ? ondrag(this.#draft) : onclick()));
  }

  #mark(down) {
    const from = this.#timeOf(down);
    const shaped = (to) => ({ start_s: Math.min(from, to), end_s: Math.max(from, to), label: "" });
    const ondrag = (span) => (this.spectrogram.play(span), this.name(span));
    this.#drag(down, shaped, ondrag, () => ((this.cursor_s = from), this.select(null)));
  }

  #move(down, old, edges) {
    const from = this.#timeOf(down);
    const { duration_s } = this.spectrogram.view;
    const shaped = (to) => {
      const shift = clamp(to - from, -old[edges[0]], duration_s - old[edges.at(-1)]);
      const times = ["start_s", "end_s"].map((e) => old[e] + (edges.includes(e) ? shift : 0));
      return { ...old, start_s: Math.min(...times), end_s: Math.max(...times), old };
    };
    this.#drag(down, shaped, (span) => this.replace(old, span), () => this.select(old));
  }
}
