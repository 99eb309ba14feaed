// The side panel: each class, how good the suggestions for it are, and what that rests on.

import { colourOf } from "./colours.js";
import { button, h, refiller } from "./dom.js";
import { count } from "./format.js";
import { dot } from "./picker.js";
import { go } from "./routes.js";

const BASIS =
  "These figures are the quick model's. They rest on fair examples alone: those that you " +
  "marked, that were drawn at random, or that came labelled. Each is judged by a model that " +
  "heard nothing from the same recording, site or outing.";

function figures(label, quality) {
  if (!quality) return [];
  const { found, examples, false_alarms, others, needs } = quality;
  if (needs) return [h("p.quiet", `Not tested yet: ${needs}.`)];
  return [
    h("meter", { value: found / examples, "--colour": colourOf(label), "aria-label": "Found" }),
    h(
      "p.quiet",
      h("b", `Finds ${found} of ${examples}`),
      `, with ${count(false_alarms, "false alarm")} in ${count(others, "other sound")}.`,
    ),
  ];
}

function entry({ label, examples, quality }) {
  const more = () => go("review", { queue: "similar", label });
  const name = button(h("span", dot(label), label), more, { kind: "name", title: "Find more" });
  const title = h(".title", name, h("span.quiet", count(examples, "example")));
  return h("li", title, figures(label, quality));
}

export function classPanel(element) {
  return refiller(element, (classes) => {
    const step = (title, text) => h("li", h("b", title), h("p.quiet", text));
    if (classes.length) {
      return [h("h2", "Classes"), h("ul.classes", classes.map(entry)), h("p.quiet.basis", BASIS)];
    }
    return [
      h("h2", "How it works"),
      h(
        "ol.steps",
        step("Mark a few examples", "Drag across a sound in a recording, and give it a name."),
        step("Review what is found", "Earmark plays sounds like yours. One key says yes or no."),
        step("Train", "Get a model for new recordings, and a report of how good it is."),
      ),
    ];
  });
}
