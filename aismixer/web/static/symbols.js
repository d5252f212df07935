// What each kind of vessel looks like. The map, the list and the legend all draw from here.

import { find, setAttribute, setList, setText } from "./dom.js";

/** SVG paths round the origin. Those that have a heading point up. */
export const SHAPES = {
  moving: "M0-9 5.5 7 0 4-5.5 7z",
  still: "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0z",
  own_ship: "M0-10Q6-4 5 9H-5Q-6-4 0-10zM-2 2a2 2 0 1 0 4 0a2 2 0 1 0-4 0z",
  base_station: "M-6-6H6V6H-6zM-3-3V3H3V-3z",
  aid: "M0-7 7 0 0 7-7 0zM0-3-3 0 0 3 3 0z",
  aircraft: "M0-10 1.6-8V-3L10 2V4L1.6 2V6L4 8V10L0 9-4 10V8L-1.6 6V2L-10 4V2L-1.6-3V-8z",
  distress:
    "M-10 0a10 10 0 1 1 20 0a10 10 0 1 1-20 0zM-4-6-6-4-2 0-6 4-4 6 0 2 4 6 6 4 2 0 6-4 4-6 0-2z",
  antenna: "M0-3 6 9H-6zM-3-6a3 3 0 1 1 6 0a3 3 0 1 1-6 0z",
};

// A look's `colour` names a property in the style sheet. One with no `shape` is a ship's.
const KINDS = {
  own_ship: { label: "Own ship", colour: "text", shape: "own_ship" },
  base_station: { label: "Base station", colour: "text", shape: "base_station" },
  aid: { label: "Aid to navigation", colour: "aid", shape: "aid" },
  aircraft: { label: "Rescue aircraft", colour: "service", shape: "aircraft" },
  distress: { label: "Distress beacon", colour: "distress", shape: "distress" },
};
const within = (first, last) => (code) => code >= first && code <= last;
const among =
  (...codes) =>
  (code) =>
    codes.includes(code);
const SHIP_TYPES = [
  { label: "Cargo", colour: "cargo", has: within(70, 79) },
  { label: "Tanker", colour: "tanker", has: within(80, 89) },
  {
    label: "Passenger or fast",
    colour: "passenger",
    has: (code) => within(60, 69)(code) || within(40, 49)(code),
  },
  { label: "Fishing", colour: "fishing", has: among(30) },
  {
    label: "Tug or service",
    colour: "service",
    has: (code) => within(31, 35)(code) || within(50, 59)(code),
  },
  { label: "Sailing or pleasure", colour: "pleasure", has: among(36, 37) },
  { label: "Other or unknown", colour: "other", has: () => true },
];
export const ANTENNA = { label: "Antenna", colour: "accent", shape: "antenna" };
const CONDITIONS = [
  { label: "Not moving", colour: "other", shape: "still" },
  { label: "Silent for 10 min", colour: "other", className: "silent" },
  { label: "Position in doubt", colour: "other", className: "suspect" },
];
const SLOWEST_KNOTS = 0.5;

/** The `label`, `colour`, `shape` and `angle` with which a vessel is drawn. */
export function lookOf({ kind, shiptype, heading, course, speed }) {
  const { label, colour, shape } = KINDS[kind] ?? SHIP_TYPES.find(({ has }) => has(shiptype));
  const direction = heading ?? course;
  const isMoving = direction != null && (speed == null || speed >= SLOWEST_KNOTS);
  const isTurned = shape ? kind === "own_ship" || kind === "aircraft" : isMoving;
  return {
    label,
    colour,
    shape: shape ?? (isMoving ? "moving" : "still"),
    angle: isTurned ? (direction ?? 0) : 0,
  };
}

export function drawSymbol(svg, { colour, shape = "moving", angle = 0 }) {
  setAttribute(svg, "viewBox", "-11 -11 22 22");
  setAttribute(svg, "aria-hidden", true);
  setAttribute(find("path", svg), "d", SHAPES[shape]);
  setAttribute(find("path", svg), "transform", `rotate(${angle})`);
  svg.style.fill = `var(--${colour})`;
}

export function showLegend(list) {
  const looks = [...SHIP_TYPES, ...CONDITIONS, ...Object.values(KINDS), ANTENNA];
  setList(list, "legend-entry", looks, "label", (entry, look) => {
    drawSymbol(find("svg", entry), look);
    setAttribute(entry, "class", look.className);
    setText(find("span", entry), look.label);
  });
}
