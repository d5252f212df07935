// Positions, distances and the Mercator projection. A position is `[lat, lon]` in degrees.
//
// A longitude here may lie beyond 180°, so that what straddles the date line stays in one piece.

const EARTH_RADIUS_NM = 3440.065;
const RADIANS = Math.PI / 180;
const MERCATOR_LIMIT = 85.05;
const { sin, cos, asin, atan2, sqrt } = Math;

/** The longitude that means the same as `lon`, and is within 180° of `reference`. */
export const near = (lon, reference) => lon - 360 * Math.round((lon - reference) / 360);

export function distance([lat1, lon1], [lat2, lon2]) {
  const across =
    cos(lat1 * RADIANS) * cos(lat2 * RADIANS) * sin(((lon2 - lon1) * RADIANS) / 2) ** 2;
  const along = sin(((lat2 - lat1) * RADIANS) / 2) ** 2;
  return 2 * EARTH_RADIUS_NM * asin(Math.min(1, sqrt(along + across)));
}

export function bearing([lat1, lon1], [lat2, lon2]) {
  const [from, to, east] = [lat1 * RADIANS, lat2 * RADIANS, (lon2 - lon1) * RADIANS];
  const angle = atan2(sin(east) * cos(to), cos(from) * sin(to) - sin(from) * cos(to) * cos(east));
  return (angle / RADIANS + 360) % 360;
}

/** The position that lies `nm` away on a bearing. */
export function offset([lat, lon], nm, degrees) {
  const [from, arc, angle] = [lat * RADIANS, nm / EARTH_RADIUS_NM, degrees * RADIANS];
  const to = asin(sin(from) * cos(arc) + cos(from) * sin(arc) * cos(angle));
  const east = atan2(sin(angle) * sin(arc) * cos(from), cos(arc) - sin(from) * sin(to));
  return [to / RADIANS, lon + east / RADIANS];
}

/** How far down the projected world a latitude is, from 0 to 1. */
export function mercatorY(lat) {
  const limited = Math.max(-MERCATOR_LIMIT, Math.min(MERCATOR_LIMIT, lat));
  return 0.5 - Math.atanh(sin(limited * RADIANS)) / (2 * Math.PI);
}

const quantile = (values, share) =>
  Float64Array.from(values).sort()[Math.floor(share * (values.length - 1))];

/** The middle of some positions. A few that are far off do not move it. */
export function middleOf(positions) {
  const total = (part) => positions.reduce((sum, [, lon]) => sum + part(lon * RADIANS), 0);
  const meanLon = atan2(total(sin), total(cos)) / RADIANS;
  const lons = positions.map(([, lon]) => near(lon, meanLon));
  return [
    quantile(
      positions.map(([lat]) => lat),
      0.5,
    ),
    quantile(lons, 0.5),
  ];
}

/** Jammed GPS puts a few vessels far from the others, and those must not set the scale. */
export function withoutStrays(positions) {
  if (positions.length < 3) return positions;
  const middle = middleOf(positions);
  const distances = positions.map((position) => distance(middle, position));
  const limit = Math.max(60, 3 * quantile(distances, 0.9));
  return positions.filter((_, index) => distances[index] <= limit);
}

/** The south-west and north-east corners of the box round some positions. */
export function boundsOf(positions) {
  const [, middleLon] = middleOf(positions);
  const lats = positions.map(([lat]) => lat);
  const lons = positions.map(([, lon]) => near(lon, middleLon));
  return [0, 1].map((end) => [quantile(lats, end), quantile(lons, end)]);
}

/** The least round number that is at least `value`. Its leading digits are one of `steps`. */
export function roundUp(value, steps = [1, 2, 5]) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 0.01)));
  return Number((power * (steps.find((step) => step * power >= value) ?? 10)).toPrecision(2));
}
