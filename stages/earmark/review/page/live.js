// Trying the trained model on what the microphone hears.

import { get, post } from "./api.js";
import { capture } from "./capture.js";
import { colourOf } from "./colours.js";
import { button, fill, h, placeholder, refiller } from "./dom.js";
import { percent } from "./format.js";
import { project } from "./project.js";
import { go } from "./routes.js";

const PAUSE_MS = 300;

export function livePanel() {
  let listening = null; // A token for the run in progress.
  const level = h("meter", { "aria-label": "Microphone level" });
  const toggleButton = button("Listen", toggle, { key: "L", kind: "record" });
  const heard = h(".heard", { role: "status" }, h("span.quiet", "Not listening"));
  const chances = h(".chances");
  const element = h("section.panel");

  function show({ answers, probabilities }) {
    const row = ([label, value]) => [
      h("span", label),
      h("meter", { value, "--colour": colourOf(label) }),
      h("span", percent(value)),
    ];
    fill(heard, answers.join(", ") || h("span.quiet", "None of its classes"));
    fill(chances, probabilities.flatMap(row));
  }

  async function toggle() {
    if (listening || !project.overview.trained) return stop();
    const own = (listening = {});
    let microphone;
    toggleButton.firstChild.data = "Stop";
    fill(heard, h("span.quiet", "Loading the model…"));
    try {
      const { window_s } = await get("model");
      microphone = await capture(window_s, (value) => (level.value = value));
      for (let pause = 1000 * Math.min(window_s, 1); listening === own; pause = PAUSE_MS) {
        await new Promise((resolve) => setTimeout(resolve, pause));
        const result = await post("listen", microphone.wav());
        if (listening === own) show(result);
      }
    } finally {
      microphone?.stop();
      if (listening === own) stop();
    }
  }

  function stop() {
    listening = null;
    toggleButton.firstChild.data = "Listen";
    fill(heard, h("span.quiet", "Not listening"));
    fill(chances);
  }

  const draw = refiller(element, (trained) => {
    if (!trained) {
      const text = "Once a model is trained, you can make sounds here and see what it hears.";
      return placeholder("No model to try yet", text, button("Go to training", () => go("model")));
    }
    return [
      h("h2", "Try the model"),
      h("p.quiet", "Make a sound and see what the trained model hears. Nothing is kept."),
      h(".row", toggleButton, level),
      heard,
      chances,
    ];
  });
  return { element, toggle, stop, update: () => draw(project.overview.trained) };
}
