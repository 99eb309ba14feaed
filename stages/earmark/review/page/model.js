// The Model section: train the project, open its report, and export the labels.

import { call, post, token } from "./api.js";
import { bar, button, h, refiller } from "./dom.js";
import { project, refresh } from "./project.js";

const train = () => post("training", {}).then(refresh);
const stopTraining = () => call("training", {}, { method: "DELETE" }).then(refresh);

async function download(style) {
  const href = URL.createObjectURL(await (await call("export", { style })).blob());
  h("a", { href, download: `labels-${style}.zip` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function controls(running, trained, advice) {
  const report = { href: `/report?token=${token()}`, target: "_blank", rel: "noopener" };
  const ready = !advice.length;
  const title = trained ? "Train again" : "Train the model";
  return [
    !ready && h(".note", h("b", "Before you train"), h("ul", advice.map((line) => h("li", line)))),
    h(
      ".row",
      button(title, train, { kind: ready && "primary", disabled: running }),
      running && button("Stop", stopTraining),
      trained && !running && h("a.button", report, "Open the report"),
    ),
  ];
}

function outcome({ state, step, share, output }) {
  const [figure, ...notes] = output.split("\n").filter((line) => !line.startsWith("Report:"));
  return {
    idle: [],
    running: [h("b", `${step}…`), bar(share, "Training"), h("p.quiet", "You can go on labelling.")],
    stopped: [h("p.quiet", "Training was stopped. The last model is unchanged.")],
    done: [h(".note.good", h("b", `Trained ${figure}`)), ...notes.map((note) => h("p.quiet", note))],
    failed: [h(".note.bad", h("b", "Training could not finish"), h("pre", output))],
  }[state];
}

export function modelSection() {
  const [top, bottom] = [h(".stack"), h(".stack.outcome", { role: "status" })];
  const [drawControls, drawOutcome] = [refiller(top, controls), refiller(bottom, outcome)];
  const draw = () => {
    const { training, trained, advice } = project.overview;
    drawControls(training.state === "running", trained, advice);
    drawOutcome(training);
  };
  const element = h(
    ".stack",
    h(
      "section.panel",
      h("h2", "Train"),
      h(
        "p.quiet",
        "The suggestions come from a quick model that learns from each verdict. Training makes " +
          "the full one, which “earmark predict” and “earmark detect” use, and tests it on " +
          "recordings that it has not heard.",
      ),
      top,
      bottom,
    ),
    h(
      "section.panel",
      h("h2", "Your labels"),
      h(
        "p.quiet",
        "Every verdict is already saved in labels.csv, in the project's folder. An export holds " +
          "a file of labelled spans for each recording.",
      ),
      h(
        ".row",
        button("Export for Raven", () => download("raven")),
        button("Export for Audacity", () => download("audacity")),
      ),
    ),
  );
  return { element, show: draw, tick: draw, keys: {} };
}
