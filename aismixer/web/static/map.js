// The map view. It gathers the scene: the vessels, live or past, the selection and the coverage.

import { Poller, complaint, get, getIfKnown } from "./api.js";
import { Chart, loadLeaflet } from "./chart.js";
import { bestRangeFacts, outline, whyNoRanges } from "./coverage.js";
import { fill, find, setAttribute, setFacts, setOptions, setText, setVisible } from "./dom.js";
import { distance, middleOf, offset, withoutStrays } from "./geography.js";
import { LiveVessels } from "./live.js";
import { Past } from "./past.js";
import { go, linkWith } from "./place.js";
import { showLegend } from "./symbols.js";
import { showCard } from "./vessel-card.js";
import { focusEntry, showList } from "./vessel-list.js";

const live = new LiveVessels();
const past = new Past(() => aimAt(selectedMmsi() === null ? "traffic" : "vessel"), show);
let chart = null;
let overview = null;
let place = {};
let hasVessels = false;
/** The fleet's rows, and the answers about the selected vessel and the chosen coverage. */
let stations = [];
let answer = null;
let coverage = null;
/** What the chart is to move to once that has arrived: "traffic", "vessel", "coverage" or null. */
let aim = "traffic";
/** A vessel that was just clicked on the chart is in view, so the chart stays where it is. */
let pickedMmsi = null;
/** The centre of the range rings, if no antenna's position is known. */
let middleOfTraffic = null;

const selectedMmsi = () => (/^\d{1,10}$/.test(place.mmsi) ? Number(place.mmsi) : null);
/** The coverage of a lone source is drawn without being asked for. */
const coverageName = () => place.coverage ?? (stations.length === 1 ? stations[0].name : "");

const vesselPoller = new Poller(
  3,
  async (signal) => {
    const mmsi = selectedMmsi();
    await live.refresh(signal);
    hasVessels = true;
    answer = mmsi === null ? null : await getIfKnown("vessel", { mmsi }, signal);
    show();
  },
  (error) => setText(find("#map-problem"), complaint(error)),
);

const coveragePoller = new Poller(20, async (signal) => {
  startChart(); // If Leaflet does not load, this tries again.
  stations = (await get("fleet", {}, signal)).rows.sort((a, b) => a.name.localeCompare(b.name));
  const name = coverageName();
  coverage = name ? await getIfKnown("coverage", { name }, signal) : null;
  show();
});

export function open(newPlace) {
  const [earlierMmsi, earlierCoverage, wasClosed] = [selectedMmsi(), place.coverage, !place.view];
  place = newPlace;
  const mmsi = selectedMmsi();
  past.open(place);
  if (mmsi !== earlierMmsi) answer = null;
  if (wasClosed || place.coverage !== earlierCoverage) {
    coverage = null;
    coveragePoller.start();
    if (place.coverage) [aim, find("#coverage").open] = ["coverage", true];
  }
  if (mmsi !== null && mmsi !== pickedMmsi) aim = "vessel";
  pickedMmsi = null;
  if (past.range) vesselPoller.stop();
  else vesselPoller.start();
  show();
  if (mmsi === earlierMmsi) return;
  if (mmsi === null) focusEntry(earlierMmsi);
  else focusCard();
}

export function close() {
  place = {};
  vesselPoller.stop();
  coveragePoller.stop();
  past.close();
}

export function showOverview(latest) {
  const isFirst = !overview;
  const hasFleetChanged = !isFirst && latest.fleet_size !== overview.fleet_size;
  overview = latest;
  setVisible(find("#past"), overview.has_archive || past.range);
  chart?.setTiles(overview.tiles);
  if (hasFleetChanged) coveragePoller.start();
  if (isFirst) show();
}

async function startChart() {
  if (chart) return;
  const isLoaded = await loadLeaflet();
  setVisible(find("#no-leaflet"), !isLoaded);
  if (!isLoaded || chart) return;
  chart = new Chart({
    onPick: pick,
    onFit: () => aimAt("traffic"),
    onHandled: () => (aim = null),
  });
  chart.setTiles(overview?.tiles);
  show();
}

function pick({ mmsi = null, name }) {
  pickedMmsi = mmsi;
  go(mmsi === null && name ? { coverage: name, mmsi } : { mmsi });
}

function aimAt(target) {
  aim = target;
  show();
}

function focusCard() {
  find("#panel").scrollTop = 0;
  find("#vessel h2").focus({ preventScroll: true });
}

function show() {
  if (!place.view) return;
  const mmsi = selectedMmsi();
  const vessels = past.range ? past.vessels() : live.all();
  const selected = vessels.find((vessel) => vessel.mmsi === mmsi);
  const ownShip = vessels.find(({ kind }) => kind === "own_ship");
  const antenna = coverage?.position ?? overview?.antenna ?? ownShip?.position;

  for (const id of ["#finder", "#vessels", "#coverage"]) setVisible(find(id), mmsi === null);
  setVisible(find("#vessel"), mmsi !== null);
  showCoverage();
  showList(vessels, antenna);
  setVisible(find("#no-antenna"), overview && !antenna);
  if (mmsi !== null) showSelected(selected, antenna);
  if (!(chart && overview && (hasVessels || past.range))) return;
  moveChart(vessels, selected, antenna);
  chart.show({
    vessels,
    selected,
    track: past.range ? selected?.trail : answer?.track,
    origin: antenna ?? middleOfTraffic,
    antennas: antennas().filter(({ position }) => !isAboard(position, ownShip)),
    coverage: whyNoRanges(coverage) ? null : coverage,
  });
}

/** Sources that share an antenna's position get one symbol, which has no name. */
function antennas() {
  const byPosition = new Map();
  for (const { name, position } of [...stations, { position: overview?.antenna }]) {
    const key = String(position);
    const isShared = byPosition.has(key);
    if (!position || (isShared && !name)) continue;
    byPosition.set(key, { position, name: isShared ? null : name });
  }
  return [...byPosition.values()];
}

/** An antenna's symbol would hide the ship that carries it. */
const isAboard = (position, ship) => ship?.position && distance(position, ship.position) < 0.5;

function showSelected(selected, antenna) {
  const mmsi = selectedMmsi();
  const best = coverage?.best?.mmsi === mmsi ? coverage.best : null;
  let absence = past.range ? "It has no position in this range." : "It has not been heard lately.";
  if (best) absence += " This is where it set the best range.";
  if (!past.range && !hasVessels) absence = "";
  setAttribute(find("#vessel .back"), "href", linkWith({ mmsi: null }));
  showCard({ vessel: selected ?? best ?? { mmsi }, answer, origin: antenna, absence });
}

function showCoverage() {
  const panel = find("#coverage");
  const name = coverageName();
  const options = stations.map((row) => [row.name, row.name]);
  const facts = bestRangeFacts(coverage, (mmsi) => linkWith({ mmsi }));
  setOptions(find("select", panel), [["", "None"], ...options], name);
  fill(panel, { chosen: name, remark: name ? whyNoRanges(coverage) : "" });
  setFacts(find("dl", panel), facts);
}

function moveChart(vessels, selected, antenna) {
  const bestPosition = coverage?.best?.mmsi === selectedMmsi() ? coverage.best.position : null;
  const vesselPosition = selected?.position ?? selected?.trail?.at(-1) ?? bestPosition;
  if (aim === "traffic" || !chart.isPlaced) {
    const traffic = withoutStrays(past.range ? past.positions() : soundPositions(vessels));
    if (traffic.length) middleOfTraffic = middleOf(traffic);
    chart.fit(antenna ? [...traffic, antenna] : traffic);
    // An empty map goes on waiting for its first vessels.
    if (aim === "traffic" && traffic.length) aim = null;
  }
  if (aim === "vessel" && vesselPosition) {
    chart.reveal(vesselPosition);
    aim = null;
  }
  if (aim === "coverage" && coverage?.position) {
    const edge = outline(coverage.ranges).map((point) => offset(coverage.position, ...point));
    chart.fit([coverage.position, ...edge]);
    aim = null;
  }
}

function soundPositions(vessels) {
  const isSound = ({ position, is_suspect }) => position && !is_suspect;
  return vessels.filter(isSound).map(({ position }) => position);
}

showLegend(find("#legend ul"));
find("#legend").open = matchMedia("(min-width: 48rem) and (min-height: 40rem)").matches;
find("#coverage select").addEventListener("change", ({ target }) => go({ coverage: target.value }));
find("#map-view").addEventListener("keydown", ({ key }) => {
  if (key === "Escape" && selectedMmsi() !== null) go({ mmsi: null });
});
