// What a row has passed on and what it has lost, as figures, as words and as bars.

import { get } from "./api.js";
import { find, setAttribute } from "./dom.js";
import { counted, number } from "./words.js";

// A message that is dropped for one of these has been counted as sent or received already.
const COUNTED_TWICE = new Set(["refused", "unreachable", "no_route"]);
const BARS = 61;

let reasons = null;

/** Fetch the words for the drop reasons, unless they are here already. */
export async function loadDropReasons(signal) {
  reasons ??= await get("drop-reasons", {}, signal);
}

const sum = (values) => values.reduce((total, value) => total + value, 0);

function countOf(drops, isCounted) {
  return sum(Object.entries(drops ?? {}).map(([why, count]) => (isCounted(why) ? count : 0)));
}
const lostIn = (drops) => countOf(drops, (why) => reasons[why]?.class !== "intended");
const doubledIn = (drops) => countOf(drops, (why) => COUNTED_TWICE.has(why));

/** In its first minute, a row's `per_minute` is scaled up, and so is more than it has counted. */
const lastMinuteOf = ({ history, total, per_minute }) =>
  (history?.length === 0 && total ? total : per_minute) ?? 0;

/** The `good` and `lost` messages of each minute, oldest first. The last is the minute just gone. */
export function minutesOf(row) {
  const { history, lost_history, drops, recent_drops } = row;
  const doubledShare = doubledIn(drops) / (lostIn(drops) || 1);
  const minute = (count, lost, doubled) => ({ good: Math.max(0, count - doubled), lost });
  const whole = (history ?? []).map((count, index) =>
    minute(count, lost_history[index], lost_history[index] * doubledShare),
  );
  return [...whole, minute(lastMinuteOf(row), lostIn(recent_drops), doubledIn(recent_drops))];
}

/** A row's messages a minute, without those that it went on to lose. */
export function goodRate(row) {
  return (row.per_minute * minutesOf(row).at(-1).good) / (lastMinuteOf(row) || 1);
}

/** The minutes of several rows, added together. */
export function combined(series) {
  const length = Math.max(1, ...series.map((minutes) => minutes.length));
  return Array.from({ length }, (_, index) => {
    const total = (field) => sum(series.map((minutes) => minutes.at(index - length)?.[field] ?? 0));
    return { good: total("good"), lost: total("lost") };
  });
}

export function recentLoss({ good, lost }) {
  if (!lost) return "";
  const share = good < 0.5 ? `all ${number(lost)}` : `${number(lost)} of ${number(good + lost)}`;
  return `Lost ${good + lost < 1.5 ? "its one message" : `${share} messages`} in the last minute`;
}

export function dropsInWords(drops) {
  const commonestFirst = Object.entries(drops ?? {}).sort(([, a], [, b]) => b - a);
  const phrases = commonestFirst.map(
    ([why, count]) => `${number(count)} ${reasons[why]?.words ?? why}`,
  );
  return phrases.length ? `Dropped since the start: ${phrases.join("; ")}` : "";
}

/** One bar a minute, with what was lost on top in red. */
export function drawBars(svg, minutes) {
  const top = Math.max(1, ...minutes.map(({ good, lost }) => good + lost));
  const height = (count) => Math.round((2100 * count) / top) / 100;
  const left = (index) => BARS - minutes.length + index;
  const good = minutes.map((each, index) => `M${left(index)} 21h.8v${-height(each.good)}h-.8z`);
  const lost = minutes.map(
    (each, index) => `M${left(index)} ${21 - height(each.good)}h.8v${-height(each.lost)}h-.8z`,
  );
  // The last bar overlaps the one before it.
  const hour = minutes.length > 1 ? minutes.slice(0, -1) : minutes;
  const total = (field) => sum(hour.map((each) => each[field]));
  const label = `The last hour: ${counted(total("good"), "message")}, and ${number(total("lost"))} lost`;
  setAttribute(svg, "viewBox", `0 0 ${BARS} 21`);
  setAttribute(svg, "preserveAspectRatio", "none");
  setAttribute(svg, "aria-label", label);
  setAttribute(find(".good", svg), "d", good.join(""));
  setAttribute(find(".lost", svg), "d", lost.join(""));
}
