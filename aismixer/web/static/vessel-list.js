// The list beside the map, by which every vessel can be found with a keyboard or a finger.

import { fill, find, setAttribute, setLink, setList, setVisible } from "./dom.js";
import { distance } from "./geography.js";
import { linkWith } from "./place.js";
import { drawSymbol } from "./symbols.js";
import { counted, joined, knots, miles, mmsi, number, vesselName } from "./words.js";

const FIRST_PAGE = 50;
const MOST_ALARMS = 3;

const search = find("#vessel-search");
const orderMenu = find("#vessel-order");
const section = find("#vessels");
let vessels = [];
let origin = null;
let limit = FIRST_PAGE;

const rangeOf = ({ position }) => (origin && position ? distance(origin, position) : null);
const isDistress = ({ kind }) => kind === "distress";

// What to sort by. A vessel that lacks the value comes last.
const SORT_KEYS = {
  name: (vessel) => vessel.name || "~",
  nearest: (vessel) => rangeOf(vessel) ?? Infinity,
  farthest: (vessel) => -(rangeOf(vessel) ?? -1),
  fastest: (vessel) => -(vessel.speed ?? -1),
};

/** Ranges are measured from `from`, which may be null. */
export function showList(latest, from) {
  [vessels, origin] = [latest, from];
  for (const option of orderMenu.querySelectorAll(".by-range")) option.disabled = !origin;
  showAlarms(vessels.filter(isDistress));
  show();
}

function show() {
  const wanted = search.value.trim().toUpperCase();
  const isWanted = (vessel) => vessel.name?.includes(wanted) || mmsi(vessel.mmsi).includes(wanted);
  const matching = wanted ? vessels.filter(isWanted) : vessels;
  const all = counted(vessels.length, "vessel");
  fill(section, { count: wanted ? `${number(matching.length)} of ${all}` : all });
  setVisible(find(".more", section), matching.length > limit);
  const listed = sorted(matching).slice(0, limit);
  setList(find("ul", section), "listed-vessel", listed, "mmsi", showEntry);
}

/** Distress beacons come first in any order. */
function sorted(unsorted) {
  const keyOf = SORT_KEYS[orderMenu.value];
  const entries = unsorted.map((vessel) => ({
    vessel,
    key: keyOf(vessel),
    rank: -isDistress(vessel),
  }));
  entries.sort(
    (a, b) => a.rank - b.rank || (a.key > b.key) - (a.key < b.key) || a.vessel.mmsi - b.vessel.mmsi,
  );
  return entries.map(({ vessel }) => vessel);
}

function showEntry(item, vessel) {
  setAttribute(find("a", item), "href", linkWith({ mmsi: vessel.mmsi }));
  setAttribute(item, "data-mmsi", vessel.mmsi);
  drawSymbol(find("svg", item), vessel.look);
  fill(item, {
    name: vesselName(vessel),
    range: miles(rangeOf(vessel)),
    about: joined(
      vessel.look.label,
      vessel.position ? knots(vessel.speed) : "no position",
      vessel.is_suspect && "position in doubt",
    ),
  });
}

/** A beacon is named above the map, since it may be outside the part that is in view. */
function showAlarms(beacons) {
  const named = beacons.slice(0, MOST_ALARMS);
  setList(find("#distress"), "listed-link", named, "mmsi", (item, beacon) => {
    const others = beacon === named.at(-1) && beacons.length - named.length;
    const text = joined(`Distress beacon ${mmsi(beacon.mmsi)}`, others && `${number(others)} more`);
    setLink(find("a", item), text, linkWith({ mmsi: beacon.mmsi }));
  });
}

/** Put the focus back on a vessel's entry, when its details are closed. */
export function focusEntry(chosenMmsi) {
  find(`[data-mmsi="${chosenMmsi}"] a`, section)?.focus();
}

function startAgain() {
  limit = FIRST_PAGE;
  show();
}

search.addEventListener("input", startAgain);
orderMenu.addEventListener("change", startAgain);
search.addEventListener("keydown", ({ key }) => key === "Enter" && find("li a", section)?.click());
find(".more", section).addEventListener("click", () => {
  const firstNew = limit;
  limit *= 2;
  show();
  find("ul", section).children[firstNew]?.firstElementChild.focus();
});
