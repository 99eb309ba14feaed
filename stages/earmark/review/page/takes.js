// Adding examples of a class, from the microphone or from files.

import { call, extentOf } from "./api.js";
import { capture } from "./capture.js";
import { button, fill, h, menu, toast } from "./dom.js";
import { dot } from "./picker.js";
import { play } from "./player.js";
import { labels, refresh, save } from "./project.js";
import { go } from "./routes.js";

const LENGTHS_S = [1, 2, 5, 10].map((seconds) => [seconds, `${seconds} s`]);

export function takesPanel() {
  let seconds = 2;
  const known = h("datalist", { id: "classes" });
  const name = h("input", { placeholder: "Such as: yes", maxLength: 100, autocomplete: "off" });
  const level = h("meter", { "aria-label": "Microphone level" });
  const recordButton = button("Record", record, { key: "R", kind: "record" });
  const chooser = h("input", { type: "file", multiple: true, hidden: true, onchange: addFiles });
  const takes = h(".takes");
  name.setAttribute("list", known.id);
  name.onkeydown = ({ key }) => key === "Enter" && record();

  function label() {
    if (!name.value.trim()) name.focus(), toast("First name the class that this is an example of.");
    return name.value.trim();
  }

  async function add(own, audio) {
    const row = h(".row.spread");
    const query = { label: own, name: audio.name };
    const inverse = await save("examples", audio, { query, onundo: () => row.remove() });
    const [{ file, label: saved }] = inverse.remove;
    const hear = async () => play({ file, start_s: 0, end_s: (await extentOf(file)).duration_s }, 1);
    const discard = async () => {
      await call("examples", { file }, { method: "DELETE" });
      row.remove();
      refresh();
    };
    const actions = [
      button("Play", hear),
      button("Open", () => go("recordings", { file })),
      button("Delete", discard),
    ];
    takes.prepend(fill(row, h(".row", dot(saved), saved), h(".row", actions)));
  }

  async function record() {
    const own = label();
    if (!own || recordButton.disabled) return;
    name.blur();
    recordButton.disabled = true;
    try {
      const microphone = await capture(seconds, (value) => (level.value = value));
      recordButton.firstChild.data = "Recording…";
      await new Promise((resolve) => setTimeout(resolve, 1000 * seconds + 100));
      microphone.stop();
      await add(own, microphone.wav());
    } finally {
      recordButton.firstChild.data = "Record";
      recordButton.disabled = false;
    }
  }

  async function addFiles() {
    const files = [...chooser.files];
    chooser.value = "";
    for (const file of files) await add(label(), file);
  }

  const element = h(
    "section.panel",
    h("h2", "Record examples"),
    h("p.quiet", "Ten of each class is a good start. Vary the distance, the voice and the room."),
    h(
      ".row",
      h("label.menu.grow", h("span", "Class"), name, known),
      menu("Length", LENGTHS_S, seconds, (chosen) => (seconds = chosen)),
    ),
    h(".row", recordButton, level, button("Add files", () => label() && chooser.click()), chooser),
    takes,
  );
  const update = () => fill(known, labels().map((value) => h("option", { value })));
  return { element, record, update };
}
