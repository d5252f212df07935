// One input, station, sender, destination or service: how it is, and what to do about it.

import { fill, find, setAdvice, setAttribute, setLink, setVisible } from "./dom.js";
import { drawBars, dropsInWords, goodRate, minutesOf, recentLoss } from "./traffic.js";
import {
  ago,
  byteSize,
  capitalised,
  counted,
  duration,
  joined,
  number,
  percent,
  rate,
} from "./words.js";

const WORKING = new Set(["receiving", "sending", "working"]);
const SILENT = new Set(["quiet", "idle"]);
const TONES = ["fault", "check", "calm", "ok"];

/** The colour of a row. One that is neither in trouble nor busy is "calm". */
export function toneOf({ level, needs_a_look, state, verdict }) {
  if (state === "down" || verdict === "fault") return "fault";
  if (needs_a_look || level === "check" || verdict === "check") return "check";
  return WORKING.has(state) ? "ok" : "calm";
}

/** Sorting by this puts the broken rows first, and then the silent ones. */
export const rankOf = (row) => TONES.indexOf(toneOf(row));

/** A silence is noticed only after a while, so it is timed from the last message. */
export function stateInWords({ state, age, last_active }) {
  if (WORKING.has(state) || age == null) return capitalised(state);
  const lasted = SILENT.has(state) ? Math.max(age, last_active ?? 0) : age;
  return `${capitalised(state)} for ${duration(lasted)}`;
}

/** A row with no id has its address in its name already. */
export const addressOf = ({ name, address }) => (address && name.endsWith(address) ? "" : address);

export function backlogInWords({ backlog, progress, time_left }) {
  if (!backlog) return "";
  const done = progress != null && `${percent(progress)} sent`;
  return joined(
    counted(backlog, "message"),
    done,
    time_left != null && `${duration(time_left)} left`,
  );
}

function uplinkInWords(uplink) {
  if (!uplink) return "";
  return joined(
    uplink.backlog ? `Backlog: ${backlogInWords(uplink)}` : "No backlog",
    `${byteSize(uplink.bytes_today)} today`,
    `${byteSize(uplink.bytes_this_month)} this month`,
  );
}

/** A station that is on another hub says so in its reason. */
function clusterInWords(row) {
  if (row.group !== "hub") return row.hub && row.link !== "cluster" ? `On hub ${row.hub}` : "";
  return joined(
    row.is_this_hub && "This hub",
    counted(row.stations, "station"),
    row.sends_alerts && "Sends the alerts",
    row.version && `aismixer ${row.version}`,
  );
}

function lastHeard(row) {
  const age = row.last_heard ?? row.last_active;
  if (row.total == null || row.group === "service") return "";
  if (row.group === "destination")
    return age == null ? "Nothing sent yet" : `Last sent ${ago(age)}`;
  return age == null ? "Never heard" : `Last heard ${ago(age)}`;
}

function outageInWords(outage) {
  if (!outage) return "";
  return `Last outage: ${duration(outage.lasted)}, ended ${ago(outage.ago)} (${outage.cause})`;
}

/** Fill a copy of the template "row", from a row of the fleet, or one of the overview with its `group`. */
export function showRow(item, row, href) {
  const minutes = minutesOf(row);
  const hasTraffic = row.per_minute != null && (row.group !== "service" || row.total > 0);
  setAttribute(item, "data-level", toneOf(row));
  setLink(find(".name", item), row.name, href);
  fill(item, {
    address: addressOf(row),
    state: stateInWords(row),
    heard: lastHeard(row),
    rate: hasTraffic ? rate(goodRate(row)) : "",
    total: hasTraffic && row.total != null ? `${number(row.total)} in all` : "",
    reason: capitalised(row.reason),
    // A little damage is ordinary, so only a row that is in trouble has its losses spelt out.
    loss: ["fault", "check"].includes(toneOf(row)) ? recentLoss(minutes.at(-1)) : "",
    cluster: clusterInWords(row),
    uplink: uplinkInWords(row.uplink),
    outage: outageInWords(row.last_outage),
    drops: dropsInWords(row.drops),
  });
  setAdvice(find(".fix", item), row.fix);
  const hasBars = hasTraffic && row.history != null && row.group !== "hub";
  setVisible(find(".bars", item), hasBars);
  if (hasBars) drawBars(find(".bars", item), minutes);
}
