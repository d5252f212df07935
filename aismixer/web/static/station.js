// The view of one station or sender: its state, its coverage, its link and its availability.

import { Poller, complaint, get, getIfKnown } from "./api.js";
import { bestRangeFacts, drawRose, whyNoRanges } from "./coverage.js";
import { fill, find, setAttribute, setFacts, setList, setText, setVisible } from "./dom.js";
import { updateInWords } from "./image.js";
import { linkBack } from "./fleet.js";
import { linkTo } from "./place.js";
import { backlogInWords, showRow } from "./row.js";
import { loadDropReasons } from "./traffic.js";
import {
  byteSize,
  counted,
  duration,
  joined,
  miles,
  number,
  percent,
  position,
  rate,
} from "./words.js";

const LINKS = {
  uplink: "Uplink",
  relayed: "Through another hub",
  cluster: "To another hub of the cluster",
  serial: "Serial port",
};
const LEFT_OUT = {
  null_island: "at 0° 0°",
  leap: "after an impossible leap",
  too_far: "beyond radio range",
};

const view = find("#station-view");
let name = null;

const poller = new Poller(5, refresh, (error) => {
  if (error) fill(view, { problem: complaint(error) });
});

export function open(place) {
  if (name !== place.name) setVisible(find(".panels", view), false);
  name = place.name;
  fill(view, { title: name, problem: "" });
  setAttribute(find(".back", view), "href", linkBack());
  find(".title", view).focus({ preventScroll: true });
  poller.start();
}

export function close() {
  poller.stop();
}

async function refresh(signal) {
  await loadDropReasons(signal);
  const row = (await get("fleet", {}, signal)).rows.find((each) => each.name === name);
  const coverage = row && (await getIfKnown("coverage", { name }, signal));
  fill(view, {
    problem: row ? "" : "No station or sender of this name has been heard since the start.",
  });
  setVisible(find(".panels", view), row);
  if (!row) return;
  setList(find(".rows", view), "row", [{ ...row, uplink: null }], "name", showRow);
  showCoverage(coverage);
  showTraffic(coverage ?? {});
  showLink(row);
  showAvailability(row.availability ?? {});
}

function showCoverage(coverage) {
  const card = find("#station-coverage");
  const remark = whyNoRanges(coverage);
  const linkToVessel = (mmsi) => linkTo("map", { coverage: name, mmsi });
  const leftOut = Object.entries(coverage?.left_out ?? {}).filter(([, count]) => count);
  const reasons = leftOut.map(([why, count]) => `${number(count)} ${LEFT_OUT[why] ?? why}`);
  fill(card, { remark });
  setVisible(find("figure", card), !remark);
  setVisible(find(".on-map", card), !remark);
  setAttribute(find(".on-map", card), "href", linkToVessel(null));
  if (!remark) drawRose(find("#rose"), coverage);
  setFacts(find("dl", card), [
    ...bestRangeFacts(coverage, linkToVessel),
    ["Antenna", position(coverage?.position)],
    ["Positions left out", coverage && (reasons.join(", ") || "None")],
  ]);
}

function showTraffic({ messages, sole_share, last_hour, usual }) {
  const againstUsual = (field, words) =>
    joined(words(last_hour?.[field]), usual?.[field] != null && `usually ${words(usual[field])}`);
  setFacts(find("#station-traffic dl"), [
    ["Today and yesterday", counted(messages ?? 0, "message")],
    ["Heard by no other", percent(sole_share)],
    ["Rate in the last hour", againstUsual("per_minute", rate) || "Not known yet"],
    ["Range in the last hour", againstUsual("range", miles)],
  ]);
}

function showLink({ link, address, uplink, image }) {
  const progress = find("#station-link progress");
  setVisible(progress, uplink?.backlog && uplink.progress != null);
  setAttribute(progress, "value", uplink?.progress);
  setFacts(find("#station-link dl"), [
    ["Kind", LINKS[link] ?? link.toUpperCase()],
    ["Address", address],
    ["Version", image?.version ?? uplink?.version],
    ["Slot", image?.slot],
    ["Last update", updateInWords(image?.last_update)],
    ["Missing Wi-Fi firmware", image?.missing_firmware],
    ["Lag", duration(uplink?.lag)],
    ["Backlog", uplink && (backlogInWords(uplink) || "None")],
    ["In its spool", counted(uplink?.spooled, "message")],
    ["Data today", byteSize(uplink?.bytes_today)],
    ["Data this month", byteSize(uplink?.bytes_this_month)],
  ]);
}

function showAvailability({ day, week, month }) {
  const card = find("#station-availability");
  const periods = [
    ["24 hours", day],
    ["7 days", week],
    ["30 days", month],
  ];
  const isKnown = periods.some(([, share]) => share != null);
  setFacts(
    find("dl", card),
    periods.map(([label, share]) => [label, percent(share)]),
  );
  setText(
    find(".remark", card),
    isKnown ? "" : "This needs an archive, and a few minutes of history.",
  );
}
