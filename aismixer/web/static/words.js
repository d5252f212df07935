// Turns figures into words. A figure that is not known gives an empty string.

const ifKnown =
  (format) =>
  (value, ...more) =>
    value == null ? "" : format(value, ...more);
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const DAY = { day: "numeric", month: "short" };
const DATE_AND_TIME = new Intl.DateTimeFormat("en-GB", {
  ...DAY,
  hour: "2-digit",
  minute: "2-digit",
});
const TIME = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });

/** The parts that are not empty, on one line. */
export const joined = (...parts) => parts.filter(Boolean).join(" · ");
export const capitalised = ifKnown((text) => text.charAt(0).toUpperCase() + text.slice(1));
export const number = ifKnown((value) => WHOLE.format(value));
export const plural = (count, noun) => (Math.round(count) === 1 ? noun : `${noun}s`);
export const counted = ifKnown((count, noun) => `${number(count)} ${plural(count, noun)}`);
export const rate = ifKnown((perMinute) => `${counted(perMinute, "message")} a minute`);

export const duration = ifKnown((seconds) => {
  for (const [unit, size] of [
    ["d", 86400],
    ["h", 3600],
    ["min", 60],
  ]) {
    if (seconds >= 2 * size) return `${Math.floor(seconds / size)} ${unit}`;
  }
  return `${Math.round(seconds)} s`;
});
export const ago = ifKnown((seconds) => `${duration(seconds)} ago`);
export const dateAndTime = ifKnown((unixTime) => DATE_AND_TIME.format(1000 * unixTime));
export const timeOfDay = ifKnown((unixTime) => TIME.format(1000 * unixTime));

/** It rounds down, so that only a perfect record reads as 100%. */
export const percent = ifKnown((share) => `${Math.floor(1000 * share + 1e-6) / 10}%`);

export const byteSize = ifKnown((size) => {
  for (const [unit, factor] of [
    ["TB", 1e12],
    ["GB", 1e9],
    ["MB", 1e6],
  ]) {
    if (size >= factor) return `${(size / factor).toFixed(1)} ${unit}`;
  }
  return `${Math.round(size / 1000)} kB`;
});

export const miles = ifKnown((nm) => `${nm < 99.95 ? nm.toFixed(1) : number(nm)} nm`);
export const knots = ifKnown((speed) => `${speed.toFixed(1)} kn`);
export const degrees = ifKnown((angle) => `${String(Math.round(angle) % 360).padStart(3, "0")}°`);
export const mmsi = (value) => String(value).padStart(9, "0");
export const vesselName = (vessel) => vessel.name || mmsi(vessel.mmsi);

/** A latitude or longitude in degrees and minutes. `sides` is "NS" or "EW". */
export function coordinate(angle, sides, decimals) {
  const allMinutes = Number((60 * Math.abs(angle)).toFixed(decimals));
  const minutes = (allMinutes % 60).toFixed(decimals).replace(/^\d\b/, "0$&");
  const side = allMinutes % (180 * 60) ? sides[angle < 0 ? 1 : 0] : "";
  return `${Math.floor(allMinutes / 60)}°${minutes === "00" ? "" : `${minutes}′`}${side}`;
}

export const position = ifKnown(
  ([lat, lon]) => `${coordinate(lat, "NS", 3)} ${coordinate(lon, "EW", 3)}`,
);
