// How far a station hears, in words and as a rose of range by bearing.

import { fill, find, setAttribute } from "./dom.js";
import { roundUp } from "./geography.js";
import { dateAndTime, degrees, miles, vesselName } from "./words.js";

const ROSE_RADIUS = 100;

/** Why a coverage cannot be drawn, or an empty string if it can. */
export function whyNoRanges(coverage) {
  if (!coverage) return "Nothing has been heard from it yet.";
  if (!coverage.position) {
    return "Its antenna's position is not known. Set position or source_positions in the config.";
  }
  return coverage.best ? "" : "It has not yet heard a vessel's position.";
}

export function bestRangeFacts(coverage, linkToVessel) {
  const best = coverage?.best;
  if (!best) return [];
  return [
    ["Best range", `${miles(best.nm)} at ${degrees(best.bearing)}`],
    ["Set by", vesselName(best), linkToVessel(best.mmsi)],
    ["Set on", dateAndTime(best.time)],
  ];
}

/** The edge of the sectors, as `[nm, bearing]` points. */
export function outline(ranges) {
  const width = 360 / ranges.length;
  return ranges.flatMap((nm, sector) => [0, 0.5, 1].map((part) => [nm, (sector + part) * width]));
}

export function drawRose(svg, { ranges, recent_ranges, best }) {
  const scale = 2 * roundUp(best.nm / 2, [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8]);
  const point = ([nm, bearing]) => {
    const [radius, angle] = [(ROSE_RADIUS * nm) / scale, (bearing * Math.PI) / 180];
    return [radius * Math.sin(angle), -radius * Math.cos(angle)].map((each) => each.toFixed(1));
  };
  const path = (sectors) => `M${outline(sectors).map(point).join(" ")}z`;
  const [x, y] = point([best.nm, best.bearing]);
  setAttribute(find(".ever", svg), "d", path(ranges));
  setAttribute(find(".recent", svg), "d", path(recent_ranges));
  setAttribute(find(".best", svg), "cx", x);
  setAttribute(find(".best", svg), "cy", y);
  fill(svg, { inner: `${scale / 2} nm`, outer: `${scale} nm` });
}
