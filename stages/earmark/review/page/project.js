// The state of the project as the server last told it, and the changes that this tab can undo.

import { get, post } from "./api.js";

const BUSY_POLL_MS = 700;
const IDLE_POLL_MS = 4000; // Another tab, or a spreadsheet, may change the labels too.

export const project = { overview: null, error: null, unsaved: 0, undos: [] };

const listeners = [];
let writes = Promise.resolve();
let timer;
let asking = false;
let askAgain = false;

export const watch = (listener) => listeners.push(listener);

export const labels = () => project.overview.classes.map(({ label }) => label);

const announce = () => listeners.forEach((listener) => listener());

export async function refresh() {
  askAgain = asking;
  if (asking) return;
  asking = true;
  clearTimeout(timer);
  try {
    Object.assign(project, { overview: await get("overview"), error: null });
  } catch (error) {
    project.error = error.message;
  }
  asking = false;
  const busy = project.overview?.analysis.busy || project.overview?.training.state === "running";
  timer = setTimeout(refresh, askAgain ? 0 : busy ? BUSY_POLL_MS : IDLE_POLL_MS);
  announce();
}

/** Run a write once those before it are done, so that they reach the table in order. */
function inTurn(write) {
  project.unsaved += 1;
  announce();
  const done = writes.then(write).finally(() => {
    project.unsaved -= 1;
    announce();
    refresh();
  });
  writes = done.catch(() => {});
  return done;
}

/** Post something that changes the verdicts. `onundo` runs if it is taken back. */
export function save(path, body, { query, onundo } = {}) {
  return inTurn(async () => {
    const inverse = await post(path, body, query);
    project.undos.push({ inverse, onundo });
    return inverse;
  });
}

export function undo() {
  return inTurn(async () => {
    const last = project.undos.at(-1);
    if (!last) return;
    await post("verdicts", last.inverse);
    project.undos.pop();
    last.onundo?.();
  });
}
