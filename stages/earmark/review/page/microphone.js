// The Microphone section.

import { h } from "./dom.js";
import { livePanel } from "./live.js";
import { takesPanel } from "./takes.js";

export function microphoneSection() {
  const [takes, live] = [takesPanel(), livePanel()];
  const update = () => (takes.update(), live.update());
  return {
    element: h(".pair", takes.element, live.element),
    show: update,
    update,
    hide: live.stop,
    keys: { r: takes.record, l: live.toggle },
  };
}
