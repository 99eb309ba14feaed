// Starts the page: its sections, its keys, and the notices that concern all of it.

import { takeToken } from "./api.js";
import { classPanel } from "./classes.js";
import { colourOf } from "./colours.js";
import { bar, fill, h, placeholder, refiller, toast } from "./dom.js";
import { count } from "./format.js";
import { microphoneSection } from "./microphone.js";
import { modelSection } from "./model.js";
import { stop } from "./player.js";
import { labels, project, refresh, undo, watch } from "./project.js";
import { recordingsSection } from "./recordings.js";
import { reviewSection } from "./review.js";
import { route } from "./routes.js";

const $ = (selector) => document.querySelector(selector);

// Each has an element, keys and show(query). It may have hide(), update() for when the labels or
// the audio change, and tick() for any news at all.
const sections = new Map([
  ["recordings", recordingsSection()],
  ["review", reviewSection()],
  ["microphone", microphoneSection()],
  ["model", modelSection()],
]);
let current = null;
let seen = null;

const showClasses = classPanel($("aside"));
const showNotices = refiller($("#notices"), (error, { share, problems, ...analysis }) => [
  error && h(".notice.bad", { role: "alert" }, error),
  analysis.error && h(".notice.bad", `The audio could not be analysed: ${analysis.error}`),
  analysis.busy &&
    !analysis.ready &&
    h(".notice", "Analysing the audio. You can mark examples meanwhile.", bar(share, "Analysis")),
  problems.length > 0 &&
    h(
      "details.notice",
      h("summary", `${count(problems.length, "file")} could not be read`),
      h("pre", problems.join("\n")),
    ),
]);

function navigate() {
  const { name, query } = route();
  const chosen = sections.has(name) ? name : "recordings";
  stop();
  current?.hide?.();
  if (current !== sections.get(chosen)) fill($("main"), (current = sections.get(chosen)).element);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${chosen}` ? "page" : null;
  }
  current.show(query);
}

function draw() {
  const { overview, error, unsaved, undos } = project;
  if (!overview) return fill($("main"), placeholder("The project cannot be opened", error));
  labels().forEach(colourOf);
  showNotices(error, overview.analysis);
  showClasses(overview.classes);
  document.title = `${overview.name} · Earmark`;
  $("#project").textContent = overview.name;
  $("#saved").textContent = unsaved ? "Saving…" : `${count(overview.verdicts, "verdict")} saved`;
  $("#undo").disabled = !undos.length;
  const state = JSON.stringify([overview.revision, overview.analysis, overview.trained]);
  if (!current) navigate();
  else if (state !== seen) current.update?.();
  seen = state;
  current.tick?.();
}

function onKey(event) {
  const typing = event.target.closest("input, select, dialog");
  // A button that was reached with the Tab key keeps the space bar.
  const pressing = event.key === " " && event.target.matches(":is(button, summary):focus-visible");
  const key = event.code.match(/^Digit(\d)$/)?.[1] ?? event.key.toLowerCase();
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  const action = key === "z" ? undo : !modified && current?.keys[key];
  if (typing || pressing || !action) return;
  event.preventDefault();
  // A key that is held down must not answer cards that nobody has heard.
  if (!event.repeat || key.startsWith("arrow")) action(event);
}

addEventListener("keydown", onKey);
addEventListener("click", ({ detail, target }) => detail && target.closest("button, a")?.blur());
addEventListener("hashchange", () => (takeToken(), project.overview && navigate(), refresh()));
addEventListener("focus", refresh);
addEventListener("beforeunload", (event) => project.unsaved > 1 && event.preventDefault());
addEventListener("unhandledrejection", (event) => {
  toast(event.reason.message, "error");
  if (event.reason.constructor === Error) event.preventDefault(); // Others are faults, to be logged.
});
$("#undo").onclick = undo;

takeToken();
watch(draw);
refresh();
