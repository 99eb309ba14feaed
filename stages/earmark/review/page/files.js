// The list of the project's recordings, with a box to narrow it.

import { get } from "./api.js";
import { button, h, refiller } from "./dom.js";
import { fileName } from "./format.js";
import { dot } from "./picker.js";
import { go } from "./routes.js";

const PAGE = 100;

export function fileList() {
  let [limit, current, asked] = [PAGE, null, 0];
  const list = h(".list");
  const input = h("input", {
    type: "search",
    placeholder: "Find a name or a class",
    "aria-label": "Find a recording",
    oninput: () => ((limit = PAGE), load()),
  });

  const folderOf = (file) => fileName(file).split("/").slice(0, -1).join("/");
  const heading = ({ file }, before) =>
    folderOf(file) !== folderOf(before?.file ?? "") && h("h3", folderOf(file) || "Top folder");
  const item = ({ file, labels }) =>
    button(
      h("span", h("span.name", file.split("/").at(-1)), labels.slice(0, 4).map(dot)),
      () => go("recordings", { file }),
      { title: [fileName(file), ...labels].join("\n"), "aria-current": file === current },
    );
  const show = refiller(list, ({ recordings, total }) => [
    ...recordings.flatMap((own, i) => [heading(own, recordings[i - 1]), item(own)]),
    total > limit &&
      button(`Show more of ${total.toLocaleString("en")}`, () => ((limit *= 3), load())),
    !total && input.value && h("p.quiet", "No recording matches."),
  ]);

  /** Resolves to the recordings that are listed. */
  async function load(open = current) {
    current = open;
    const turn = ++asked;
    const found = await get("recordings", { find: input.value, limit });
    if (turn === asked) show(found, current);
    return found.recordings;
  }

  return { element: h("section.panel.files", { "aria-label": "Recordings" }, input, list), load };
}
