// What stands in for a map when there are no tiles: meridians, parallels and range rings.

import { bearing, distance, near, offset, roundUp } from "./geography.js";
import { coordinate } from "./words.js";

const GRID_MINUTES = [1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600];
const LEAST_GRID_PIXELS = 110;
const LEAST_RING_PIXELS = 64;
const RINGS = 6;
const WIDEST_RING_NM = 1000;
const LABEL = { colour: "faint", plate: "sea" };

function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => (first + n) * step);
}

const stepFor = (pixelsPerDegree) =>
  (GRID_MINUTES.find((minutes) => (minutes / 60) * pixelsPerDegree >= LEAST_GRID_PIXELS) ?? 5400) /
  60;

/** A degree of latitude is 60 nm long, and the projection stretches it towards the poles. */
const pixelsPerMile = (sheet, lat) => sheet.pixelsPerDegree / 60 / Math.cos((lat * Math.PI) / 180);

export function drawGrid(sheet) {
  const { pen, bounds, width, height } = sheet;
  const latStep = stepFor(60 * pixelsPerMile(sheet, Math.min(60, Math.abs(sheet.centre[0]))));
  pen.beginPath();
  for (const lon of multiples(stepFor(sheet.pixelsPerDegree), bounds.getWest(), bounds.getEast())) {
    const x = Math.round(sheet.x(lon)) + 0.5;
    pen.moveTo(x, 0);
    pen.lineTo(x, height);
    sheet.label(coordinate(near(lon, 0), "EW", 0), { x, y: height - 10 }, LABEL);
  }
  for (const lat of multiples(
    latStep,
    Math.max(-85, bounds.getSouth()),
    Math.min(85, bounds.getNorth()),
  )) {
    const y = Math.round(sheet.y(lat)) + 0.5;
    pen.moveTo(0, y);
    pen.lineTo(width, y);
    sheet.label(coordinate(lat, "NS", 0), { x: 2, y }, { ...LABEL, sides: [1] });
  }
  sheet.stroke("grid", 1);
}

/** Rings round `origin`. If that is far out of view, they are the ones that cross the view. */
export function drawRings(sheet, origin) {
  const step = roundUp(LEAST_RING_PIXELS / pixelsPerMile(sheet, Math.min(85, Math.abs(origin[0]))));
  const isInView = sheet.contains(sheet.point(origin));
  const first = isInView
    ? 1
    : Math.max(1, Math.round(distance(origin, sheet.centre) / step - RINGS / 2));
  const towardsView = isInView ? 0 : bearing(origin, sheet.centre);
  // The labels line up on one bearing where they can, and otherwise go to either side of it.
  const turns = Array.from(
    { length: 72 },
    (_, n) => towardsView + (n % 2 ? 5 : -5) * Math.ceil(n / 2),
  );
  sheet.pen.beginPath();
  for (let ring = first; ring < first + RINGS && ring * step <= WIDEST_RING_NM; ring++) {
    const nm = Number((ring * step).toPrecision(6));
    sheet.trace(Array.from({ length: 181 }, (_, n) => offset(origin, nm, towardsView + 2 * n)));
    const points = turns.map((turn) => sheet.point(offset(origin, nm, turn)));
    const label = (style) => points.some((point) => sheet.label(`${nm} nm`, point, style));
    if (!label(LABEL)) label({ ...LABEL, mayCover: true });
  }
  sheet.stroke("ring", 1);
}
