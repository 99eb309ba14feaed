// Numbers as people read them.

export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

export function count(number, noun, plural = `${noun}s`) {
  return `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;
}

/** 1:02:03.5, or 2:03.5 within the first hour. */
export function clock(seconds, digits = 0) {
  const rounded = Number(seconds.toFixed(digits));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const rest = (rounded % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

export function duration(seconds) {
  if (seconds < 120) return `${Number(seconds.toPrecision(3))} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export const kilohertz = (hertz) => `${Number((hertz / 1000).toPrecision(4))} kHz`;

export const percent = (share) => `${Math.round(100 * share)}%`;

/** A file's name in the project, without the "../" that begins those of further folders. */
export const fileName = (file) => file.replace(/^\.\.\//, "");
