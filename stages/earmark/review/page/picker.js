// A dialog that asks for a class: one that exists, or a new one.

import { colourOf } from "./colours.js";
import { button, fill, h } from "./dom.js";
import { labels } from "./project.js";

let lastPicked = "";

export const dot = (label) => h("span.dot", { "--colour": colourOf(label) });

/** Resolves to a label, or to null if the dialog is closed. */
export function pickClass(title) {
  const choices = h(".choices");
  const input = h("input", {
    value: lastPicked,
    placeholder: "Such as: tawny owl",
    maxLength: 100,
    required: true,
    autocomplete: "off",
    "aria-label": "Class",
    oninput: () => offer(input.value.trim().toLowerCase()),
  });
  const onsubmit = (event) => {
    event.preventDefault();
    if (input.value.trim()) dialog.close(input.value.trim());
  };
  const dialog = h(
    "dialog",
    h(
      "form",
      { onsubmit },
      h("h2", title),
      h("p.quiet", labels().length ? "Pick a class, or type a new name." : "Type a name for it."),
      input,
      choices,
      h(".row.end", button("Cancel", () => dialog.close()), h("button.primary", "Save")),
    ),
  );

  function offer(typed) {
    const matching = labels().filter((label) => label.toLowerCase().includes(typed));
    const choice = (label) => button(h("span", dot(label), label), () => dialog.close(label));
    fill(choices, matching.map(choice));
  }

  offer("");
  document.body.append(dialog);
  dialog.showModal();
  input.select();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      lastPicked = dialog.returnValue || lastPicked;
      resolve(dialog.returnValue || null);
    };
  });
}
