// The ticks of the time and frequency axes.

import { h } from "./dom.js";
import { clock } from "./format.js";

const DECIMAL = [0.001, 0.01, 0.1, 1].flatMap((power) => [power, 2 * power, 5 * power]);
const SECONDS = [...DECIMAL, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400];
const KILOHERTZ = [...DECIMAL, 10, 20, 50, 100, 200];

function ticks(from, to, most, steps, write) {
  const step = steps.find((own) => (to - from) / own <= most) ?? steps.at(-1);
  const digits = Math.max(0, -Math.floor(Math.log10(step)));
  const found = [];
  for (let number = Math.ceil(from / step); number * step <= to; number++) {
    const at = (number * step - from) / (to - from);
    if (at < 0.95) found.push(h("span", { "--at": at }, write(number * step, digits)));
  }
  return found;
}

export const timeTicks = (start_s, end_s, pixels) =>
  ticks(start_s, end_s, pixels / 85, SECONDS, clock);

export const frequencyTicks = (top_hz, pixels) =>
  ticks(0, top_hz / 1000, pixels / 36, KILOHERTZ, (value, digits) => value.toFixed(digits));
