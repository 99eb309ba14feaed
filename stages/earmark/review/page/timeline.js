// The whole recording as a strip: where its labels are, and which part is in view.

import { colourOf } from "./colours.js";
import { drag, h } from "./dom.js";

export function timeline(spectrogram, marks) {
  const canvas = h("canvas");
  const frame = h(".frame");
  const element = h(".timeline", { title: "The whole recording. Drag to move." }, canvas, frame);

  function centre(pointer) {
    const { left, width } = element.getBoundingClientRect();
    const { start_s, end_s, duration_s } = spectrogram.view;
    spectrogram.moveTo(((pointer.clientX - left) / width) * duration_s - (end_s - start_s) / 2);
  }

  function draw() {
    const { start_s, end_s, duration_s } = spectrogram.view;
    frame.style.setProperty("--from", start_s / duration_s);
    frame.style.setProperty("--to", end_s / duration_s);
    Object.assign(canvas, { width: element.clientWidth, height: 10 });
    const pen = canvas.getContext("2d");
    const scale = canvas.width / duration_s;
    for (const [spans, top, height] of [[marks.suggested, 7, 2], [marks.spans, 1, 5]]) {
      for (const span of spans) {
        const width = Math.max((span.end_s - span.start_s) * scale, 2);
        pen.fillStyle = colourOf(span.label);
        pen.fillRect(Math.floor(span.start_s * scale), top, width, height);
      }
    }
  }

  element.onpointerdown = (down) => (centre(down), drag(down, centre));
  return { element, draw };
}
