// Paints a scene on a sheet, from the grid at the bottom to the labels on top.

import { outline } from "./coverage.js";
import { offset } from "./geography.js";
import { drawGrid, drawRings } from "./grid.js";
import { ANTENNA, SHAPES } from "./symbols.js";
import { miles, mmsi, vesselName } from "./words.js";

// The more vessels are in view, the plainer they are drawn. The figures are for each million pixels.
const MOST_AT_FULL_SIZE = 700;
const MOST_WITH_SHAPES = 4000;
const SILENT_SECONDS = 600;
const BESIDE = { sides: [1, -1], gap: 13 };

const PATHS = Object.fromEntries(Object.entries(SHAPES).map(([name, d]) => [name, new Path2D(d)]));

/**
 * The scene has `vessels`, `antennas`, `hasGrid`, and the boxes of the `controls` that lie over it.
 * It may have the `selected` vessel and its `track`, a `hovered` vessel or antenna, the rings'
 * `origin`, and a `coverage`.
 * This returns what can be clicked, as `{x, y, thing}`.
 */
export function paint(sheet, scene) {
  const vessels = inView(sheet, scene.vessels);
  const antennas = inView(sheet, scene.antennas);
  const beacons = vessels.filter(({ thing }) => thing.kind === "distress");
  const selected = vessels.find(({ thing }) => thing === scene.selected);
  const crowding = vessels.length / Math.max(0.3, (sheet.width * sheet.height) / 1e6);
  const hasRoomForNames = crowding <= MOST_AT_FULL_SIZE;

  // Labels get room in the order in which they ask for it.
  if (hasRoomForNames) for (const each of [...antennas, ...vessels]) sheet.noteSymbol(each);
  for (const box of scene.controls) sheet.occupy(...box);
  for (const { x, y } of selected ? [...beacons, selected] : beacons)
    sheet.occupy(x - 14, y - 14, 28, 28);
  for (const beacon of beacons) labelBeacon(sheet, beacon);
  if (selected && !beacons.includes(selected)) labelBoldly(sheet, selected);
  const best = scene.coverage && markBest(sheet, scene.coverage.best);
  if (scene.origin) drawRings(sheet, scene.origin);
  if (scene.hasGrid) drawGrid(sheet);
  if (scene.coverage) drawCoverage(sheet, scene.coverage);
  drawTrails(sheet, scene.vessels);
  if (scene.selected && scene.track) drawTrack(sheet, scene.track);

  drawVessels(sheet, vessels, crowding);
  for (const antenna of antennas)
    drawShape(sheet, antenna, ANTENNA, antennas.length > 100 ? 0.6 : 1);
  if (selected) drawSelection(sheet, selected);
  for (const beacon of beacons) drawBeacon(sheet, beacon);

  const targets = [...antennas, ...(best ? [best] : []), ...vessels];
  const hovered = targets.find(({ thing }) => thing === scene.hovered);
  const plain = [...antennas, ...vessels].filter(
    (each) => each !== selected && each.thing.kind !== "distress",
  );
  if (plain.includes(hovered)) labelBoldly(sheet, hovered);
  if (hasRoomForNames)
    labelNames(
      sheet,
      plain.filter((each) => each !== hovered),
    );
  sheet.writeLabels();
  return targets;
}

function inView(sheet, things) {
  const placed = [];
  for (const thing of things) {
    if (!thing.position) continue;
    const { x, y } = sheet.point(thing.position);
    if (sheet.contains({ x, y }, 20)) placed.push({ x, y, thing });
  }
  return placed;
}

function drawVessels(sheet, vessels, crowding) {
  const { pen } = sheet;
  const scale = crowding > MOST_AT_FULL_SIZE ? 0.6 : 1;
  const shaped = [];
  const dotsByColour = new Map();
  for (const each of vessels) {
    const { kind, look } = each.thing;
    if (kind !== "ship" || crowding <= MOST_WITH_SHAPES) shaped.push(each);
    else if (dotsByColour.has(look.colour)) dotsByColour.get(look.colour).push(each);
    else dotsByColour.set(look.colour, [each]);
  }
  for (const [colour, dots] of dotsByColour) {
    pen.fillStyle = sheet.colour(colour);
    for (const { x, y } of dots) pen.fillRect(x - 1.25, y - 1.25, 2.5, 2.5);
  }
  for (const each of shaped) {
    const { kind, look, age, is_suspect } = each.thing;
    pen.globalAlpha = age > SILENT_SECONDS ? 0.45 : 1;
    drawShape(sheet, each, look, kind === "own_ship" ? 1.2 : scale, is_suspect);
  }
  pen.globalAlpha = 1;
}

/** A shape has a rim, to part it from its neighbours, or is hollow. */
function drawShape(
  sheet,
  { x, y },
  { shape, colour, angle = 0, rim = "sea" },
  scale,
  isHollow = false,
) {
  const { pen } = sheet;
  pen.save();
  pen.translate(x, y);
  pen.rotate((angle * Math.PI) / 180);
  pen.scale(scale, scale);
  pen.lineWidth = 2;
  pen.strokeStyle = sheet.colour(isHollow ? colour : rim);
  pen.fillStyle = sheet.colour(isHollow ? "sea" : colour);
  if (scale >= 1 || isHollow) pen.stroke(PATHS[shape]);
  pen.fill(PATHS[shape], "evenodd");
  pen.restore();
}

function circle(sheet, { x, y }, radius) {
  sheet.pen.beginPath();
  sheet.pen.arc(x, y, radius, 0, 2 * Math.PI);
}

function drawSelection(sheet, selected) {
  circle(sheet, selected, 15);
  sheet.fill("sea", 0.8);
  sheet.stroke("text", 2);
  drawShape(sheet, selected, selected.thing.look, 1.1, selected.thing.is_suspect);
}

function drawBeacon(sheet, beacon) {
  circle(sheet, beacon, 24);
  sheet.fill("distress", 0.2);
  sheet.stroke("distress", 2);
  circle(sheet, beacon, 10);
  sheet.fill("white");
  drawShape(sheet, beacon, { ...beacon.thing.look, rim: "white" }, 1.2);
}

function drawTrack(sheet, track) {
  sheet.pen.beginPath();
  sheet.trace(track);
  sheet.stroke("sea", 4, 0.7);
  sheet.stroke("text", 1.75);
}

/** Only vessels from the archive have trails. */
function drawTrails(sheet, vessels) {
  for (const { trail, look } of vessels) {
    if (!(trail?.length > 1)) continue;
    sheet.pen.beginPath();
    sheet.trace(trail);
    sheet.stroke(look.colour, 1, 0.55);
  }
}

function drawCoverage(sheet, { position, ranges, recent_ranges }) {
  const trace = (sectors) => {
    sheet.pen.beginPath();
    sheet.trace(outline(sectors).map((point) => offset(position, ...point)));
    sheet.pen.closePath();
  };
  trace(recent_ranges);
  sheet.fill("accent", 0.08);
  trace(ranges);
  sheet.stroke("accent", 1, 0.55);
}

/** Mark where the best range was set. Clicking there selects the vessel that set it. */
function markBest(sheet, best) {
  const point = sheet.point(best.position);
  circle(sheet, point, 10);
  sheet.stroke("accent", 1.5);
  const text = `Best: ${vesselName(best)}, ${miles(best.nm)}`;
  sheet.label(text, point, { ...BESIDE, colour: "accent", plate: "sea", mayCover: true });
  return { ...point, thing: best };
}

function labelBeacon(sheet, beacon) {
  const style = { colour: "white", plate: "alarm", gap: 27, isForced: true };
  sheet.label(`DISTRESS ${mmsi(beacon.thing.mmsi)}`, beacon, { ...BESIDE, ...style });
}

function labelBoldly(sheet, each) {
  const text = each.thing.mmsi === undefined ? each.thing.name : vesselName(each.thing);
  const style = { colour: "card", plate: "text", gap: 20, isForced: true };
  if (text) sheet.label(text, each, { ...BESIDE, ...style });
}

/** A name is written only where it covers no symbol and no other label. */
function labelNames(sheet, placed) {
  for (const each of placed) {
    const colour = each.thing.mmsi === undefined ? "accent" : "text";
    if (each.thing.name) sheet.label(each.thing.name, each, { ...BESIDE, gap: 11.5, colour });
  }
}
