// The Recordings section: look through the audio, listen, and mark sounds.

import { extentOf } from "./api.js";
import { button, fill, h, placeholder, refiller } from "./dom.js";
import { fileList } from "./files.js";
import { clock, duration, fileName, kilohertz } from "./format.js";
import { Marks } from "./marks.js";
import { dot } from "./picker.js";
import { go } from "./routes.js";
import { Spectrogram } from "./spectrogram.js";
import { timeline } from "./timeline.js";

const FIRST_VIEW_S = 20;
const FIRST_VIEW_SAMPLES = 1_000_000; // Calls in ultrasound are short, so less of it is shown.

export function recordingsSection() {
  const files = fileList();
  const spectrogram = new Spectrogram(() => marks.selected ?? fromCursor());
  const marks = new Marks(spectrogram, showMarks);
  const strip = timeline(spectrogram, marks);
  const [heading, whole, selection] = [h(".heading"), h(".row"), h(".selection")];
  const panel = h("section.panel.viewer");
  const viewer = [
    h(".row.spread", heading, whole),
    spectrogram.element,
    strip.element,
    h(
      ".row.spread",
      h(
        ".row",
        spectrogram.playButton,
        button("−", () => spectrogram.zoom(0.5), { "aria-label": "Zoom out", title: "Zoom out" }),
        button("+", () => spectrogram.zoom(2), { "aria-label": "Zoom in", title: "Zoom in" }),
        button("Show all", () => spectrogram.moveTo(0, Infinity)),
      ),
      spectrogram.settings,
    ),
    selection,
  ];

  spectrogram.onchange = () => (marks.draw(), strip.draw());
  spectrogram.plot.addEventListener("wheel", (wheel) => {
    wheel.preventDefault();
    const sideways = wheel.shiftKey || Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY);
    if (sideways) spectrogram.pan((wheel.deltaX || wheel.deltaY) / spectrogram.plot.clientWidth);
    else spectrogram.zoom(2 ** (-wheel.deltaY / 200), spectrogram.shareOf(wheel));
  });

  function fromCursor() {
    const { start_s, end_s, duration_s } = spectrogram.view;
    const inView = marks.cursor_s > start_s && marks.cursor_s < end_s;
    return { start_s: inView ? marks.cursor_s : start_s, end_s: duration_s };
  }

  function remove() {
    if (marks.selected && !marks.selected.is_suggestion) marks.replace(marks.selected, null);
  }

  const showWhole = refiller(whole, (labels) => [
    ...labels.map((mark) => {
      const name = { "aria-label": `Remove the label ${mark.label}` };
      const cross = button("×", () => marks.replace(mark, null), name);
      return h("span.chip", dot(mark.label), mark.label, cross);
    }),
    button("Label the whole recording", () => marks.name({ start_s: null, end_s: null })),
  ]);

  const showSelection = refiller(selection, (span) => {
    if (!span) {
      const tips = "Scroll to zoom; drag the strip or press ← → to move.";
      return h("p.quiet", h("b", "Drag across a sound to mark it. "), tips);
    }
    const times = `${clock(span.start_s, 2)} to ${clock(span.end_s, 2)}`;
    const actions = span.is_suggestion
      ? [
          button("Yes, it is", () => marks.replace(null, span), { kind: "primary" }),
          button("Another class", () => marks.name(span)),
        ]
      : [
          button("Find more like this", () => go("review", { queue: "similar", label: span.label }), {
            kind: "primary",
          }),
          button("Change class", () => marks.name(span, span)),
          button("Delete", remove, { key: "Del" }),
        ];
    const name = h("b", span.label, span.is_suggestion && "?");
    return [h(".row", dot(span.label), name, h("span.quiet", times)), h(".row", actions)];
  });

  function showMarks() {
    showWhole(marks.whole);
    showSelection(marks.selected);
    strip.draw();
  }

  async function open(file, at_s) {
    const extent = await extentOf(file);
    const { duration_s, sample_rate } = extent;
    const length_s = Math.min(duration_s, FIRST_VIEW_S, FIRST_VIEW_SAMPLES / sample_rate);
    const facts = `${duration(duration_s)}, sampled at ${kilohertz(sample_rate)}`;
    fill(heading, h("h2", fileName(file)), h("span.quiet", facts));
    fill(panel, viewer);
    marks.clear();
    spectrogram.open({ file, ...extent, start_s: 0, end_s: length_s });
    if (at_s) spectrogram.moveTo((marks.cursor_s = at_s) - length_s / 2);
    showMarks();
  }

  const isOpen = () => spectrogram.element.isConnected;
  const whenOpen = (action) => () => isOpen() && action();

  return {
    element: h(".browser", files.element, panel),
    async show({ file = spectrogram.view?.file, at }) {
      file ??= (await files.load())[0]?.file;
      if (!file) {
        const text = "Run “earmark review” again with --audio and a folder, or record some here.";
        const record = button("Use the microphone", () => go("microphone"), { kind: "primary" });
        return fill(panel, placeholder("No recordings yet", text, record));
      }
      files.load(file);
      try {
        if (at || !isOpen() || file !== spectrogram.view.file) await open(file, Number(at));
      } catch (error) {
        return fill(panel, placeholder("This recording cannot be opened", error.message));
      }
      await marks.load();
    },
    update: () => Promise.all([files.load(), isOpen() && marks.load()]),
    keys: {
      " ": whenOpen(spectrogram.toggle),
      arrowleft: whenOpen(() => spectrogram.pan(-0.5)),
      arrowright: whenOpen(() => spectrogram.pan(0.5)),
      "+": whenOpen(() => spectrogram.zoom(2)),
      "=": whenOpen(() => spectrogram.zoom(2)),
      "-": whenOpen(() => spectrogram.zoom(0.5)),
      escape: whenOpen(() => marks.select(null)),
      delete: remove,
      backspace: remove,
    },
  };
}
