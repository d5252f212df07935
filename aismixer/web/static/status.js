// The status view: what needs a look, the traffic, and a row for each part of the mixer.

import { Poller, get } from "./api.js";
import { find, setAttribute, setFacts, setList, setText, setVisible } from "./dom.js";
import { updateInWords } from "./image.js";
import { linkTo } from "./place.js";
import { rankOf, showRow } from "./row.js";
import { combined, drawBars, minutesOf } from "./traffic.js";
import { showAttention } from "./verdict.js";
import { duration, joined, number, plural } from "./words.js";

/** A larger fleet is left to its own view. */
const MOST_FLEET_ROWS = 100;

let overview = null;
/** The row that the URL names, and whether the page has yet to scroll to it. */
let target = {};
let mustReveal = false;

const poller = new Poller(3, async (signal) => {
  showFleetRows(hasFleetRows() ? (await get("fleet", {}, signal)).rows : []);
});

const hasFleetRows = () => overview.fleet_size > 0 && overview.fleet_size <= MOST_FLEET_ROWS;

export function open(place) {
  target = place;
  mustReveal = Boolean(place.group);
}

export function close() {
  poller.stop();
}

export function showOverview(latest) {
  overview = latest;
  showAttention(overview.attention);
  showOwnRows();
  if (!poller.isStarted) poller.start();
}

function showOwnRows() {
  const { hubs, inputs, destinations, services, attention, warnings } = overview;
  const inGroup = (group, rows) => rows.map((row) => ({ ...row, group }));
  showTraffic();
  showRows("#config", [
    ...attention
      .filter(({ group }) => group === "config")
      .map((each) => ({ ...each, state: "refused" })),
    ...warnings.map((reason) => ({ name: "Warning", state: "note", reason })),
  ]);
  showRows("#hubs", inGroup("hub", hubs));
  showRows("#inputs", inGroup("input", inputs));
  showRows("#destinations", inGroup("destination", destinations));
  // A service such as this page has no messages to count, so its state is always "idle".
  const asService = (row) => (row.state === "idle" ? { ...row, state: "working" } : row);
  showRows("#services", inGroup("service", services.map(asService)));
  const { station_id, version, image } = overview;
  const aboutImage = image && joined(`slot ${image.slot}`, updateInWords(image.last_update));
  setText(find("#about"), joined(station_id, `aismixer ${version}`, aboutImage));
  if (mustReveal) reveal();
}

function showFleetRows(fleet) {
  // An input with an id is itself the source of all that it hears, and needs no second row.
  const inputNames = new Set(overview.inputs.map(({ name }) => name));
  const rows = fleet.filter(({ name }) => !inputNames.has(name));
  const isStation = ({ name }) => name.startsWith("udpsec:");
  const linkOf = ({ name }) => linkTo("station", { name });
  showRows("#stations", rows.filter(isStation), linkOf);
  showRows(
    "#senders",
    rows.filter((row) => !isStation(row)),
    linkOf,
  );
  setVisible(find("#large-fleet"), overview.fleet_size > MOST_FLEET_ROWS);
  setText(find("#large-fleet a"), `See all ${number(overview.fleet_size)} in the fleet`);
}

function showRows(section, rows, linkOf = () => null) {
  setVisible(find(section), rows.length);
  rows.sort((a, b) => rankOf(a) - rankOf(b));
  setList(find(`${section} ul`), "row", rows, "name", (item, row) => {
    const isTarget = row.group && row.group === target.group && row.name === target.name;
    setAttribute(item, "aria-current", isTarget || null);
    showRow(item, row, linkOf(row));
  });
}

function showTraffic() {
  const { inputs, destinations, uptime } = overview;
  const minutes = combined(inputs.map(minutesOf));
  const heard = inputs.reduce((total, row) => total + (row.per_minute ?? 0), 0);
  const share = (rows, state) =>
    rows.length ? `${rows.filter((row) => row.state === state).length} of ${rows.length}` : "None";
  setVisible(find("#traffic"), true);
  setFacts(find("#traffic dl"), [
    [`${plural(heard, "Message")} a minute`, number(heard)],
    ["Inputs receiving", share(inputs, "receiving")],
    ["Destinations sending", share(destinations, "sending")],
    ["Running for", duration(uptime)],
  ]);
  drawBars(find("#traffic .bars"), minutes);
}

function reveal() {
  mustReveal = false;
  const row = find("#status-view [aria-current]");
  if (!row) return scrollTo(0, 0);
  row.scrollIntoView();
  row.focus({ preventScroll: true });
}
