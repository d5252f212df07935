// The details of the selected vessel.

import { fill, find, setFacts, setLink, setList, setText, setVisible } from "./dom.js";
import { bearing, distance } from "./geography.js";
import { linkWith } from "./place.js";
import { drawSymbol } from "./symbols.js";
import { ago, degrees, joined, knots, miles, mmsi, position, vesselName } from "./words.js";

const card = find("#vessel");

/**
 * `vessel` is as the map has it, and `answer` is from api/vessel. Either may be missing: `absence`
 * is what to say if the map has no such vessel. The range is measured from `origin`, if given.
 */
export function showCard({ vessel, answer, origin, absence }) {
  const details = answer?.details ?? {};
  const hearers = answer?.heard_by ?? [];
  const where = vessel.position;
  setVisible(find(".symbol", card), vessel.look);
  if (vessel.look) drawSymbol(find(".symbol", card), vessel.look);
  fill(card, {
    name: vesselName(vessel),
    kind: details.shiptype_text ?? details.aid_type_text ?? vessel.look?.label,
    remark: vessel.look ? remarkOn(vessel) : absence,
  });
  setFacts(find("dl", card), [
    ["MMSI", mmsi(vessel.mmsi)],
    ["Last heard", vessel.trail ? "" : ago(vessel.age)],
    ["Status", details.status_text],
    ["Message", details.text],
    ["Speed", knots(vessel.speed)],
    ["Course", degrees(vessel.course)],
    ["Heading", degrees(vessel.heading)],
    ["Altitude", metres(details.alt)],
    ["Position", position(where)],
    [
      "Range",
      origin && where && `${miles(distance(origin, where))} at ${degrees(bearing(origin, where))}`,
    ],
    ["Bound for", details.destination],
    ["Expected", details.eta?.replace(/(\d+)-(\d+)T(.*)Z/, etaInWords)],
    ["Call sign", details.callsign],
    ["IMO number", details.imo],
    ["Size", sizeOf(details)],
    ["Draught", metres(details.draught)],
  ]);
  setVisible(find("h3", card), hearers.length);
  setList(find(".heard-by", card), "hearer", hearers, "name", (item, { name, age, nm }) => {
    setLink(find("a", item), name, linkWith({ coverage: name, mmsi: null }));
    setText(find("span", item), joined(miles(nm), ago(age)));
  });
}

function remarkOn({ kind, position: where, is_suspect, trail }) {
  if (kind === "distress")
    return "This is a distress beacon. It may be a test, or someone in danger.";
  if (is_suspect) return "Its position is in doubt: it could not have got there in the time.";
  if (where) return "";
  return trail ? "It was not being heard at this time." : "It has not given a position.";
}

const metres = (value) => (value == null ? "" : `${value} m`);

function sizeOf({ to_bow, to_stern, to_port, to_starboard }) {
  return to_bow + to_stern > 0 ? `${to_bow + to_stern} × ${to_port + to_starboard} m` : "";
}

function etaInWords(_, month, day, time) {
  const monthName = new Date(2000, month - 1).toLocaleString("en", { month: "short" });
  return `${Number(day)} ${monthName}, ${time} UTC`;
}
