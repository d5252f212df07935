// The banner, which is in sight in every view, and the list of what needs a look.

import {
  fill,
  find,
  setAdvice,
  setAttribute,
  setLink,
  setList,
  setText,
  setVisible,
} from "./dom.js";
import { linkToRow } from "./place.js";
import { addressOf } from "./row.js";
import { ago, capitalised, duration, number, timeOfDay } from "./words.js";

const HEADLINES = { ok: "OK", check: "Check", fault: "Fault", none: "No answer" };
const NAMED_IN_BANNER = 3;
const EXPLAINED_IN_LIST = 6;

let answeredAt = null;
let stationId = null;
let announced = null;

export function showVerdict({ verdict, summary, attention, station_id }) {
  answeredAt = Date.now() / 1000;
  stationId = station_id;
  const worst = attention.filter(({ level }) => level === attention[0].level);
  let words = capitalised(summary);
  if (worst.length) words = worst[0].level === "fault" ? "Down:" : "Needs a look:";
  showBanner(verdict, words, worst);
  setText(find("#attention-count"), attention.length ? number(attention.length) : "");
}

export function showNoAnswer() {
  const since = `${timeOfDay(answeredAt)}, ${ago(Date.now() / 1000 - answeredAt)}`;
  showBanner("none", answeredAt ? `This page is as of ${since}.` : "Still trying.", []);
}

function showBanner(verdict, words, concerns) {
  setAttribute(document.body, "data-verdict", verdict);
  // The headline changes even while it is selected, so it does not go through `setText`.
  if (find("h1").textContent !== HEADLINES[verdict]) find("h1").textContent = HEADLINES[verdict];
  showTitle();

  const links = concerns.slice(0, NAMED_IN_BANNER).map((each) => [each.name, linkToRow(each)]);
  const others = concerns.length - links.length;
  if (others) links.push([`and ${number(others)} more`, "#status?group=attention"]);
  fill(find("#summary"), { words });
  setList(find("#summary .names"), "link", links, 0, (link, [text, href]) =>
    setLink(link, text, href),
  );

  // The summary has figures that always change, so a screen reader is told only of what matters.
  const names = links.map(([text]) => text).join(", ");
  const news = names ? `${HEADLINES[verdict]}. ${words} ${names}` : HEADLINES[verdict];
  if (news !== announced) find("#announcement").textContent = announced = news;
}

/** A hidden tab asks for nothing, so its title must not go on giving a verdict. */
function showTitle() {
  const headline = document.hidden ? "" : HEADLINES[document.body.dataset.verdict];
  const title = [headline, stationId, "aismixer"].filter(Boolean).join(" - ");
  if (document.title !== title) document.title = title;
}
document.addEventListener("visibilitychange", showTitle);

/** The first few are explained, and all the others are named. */
export function showAttention(attention) {
  setVisible(find("#attention"), attention.length);
  const [first, others] = [
    attention.slice(0, EXPLAINED_IN_LIST),
    attention.slice(EXPLAINED_IN_LIST),
  ];
  setList(find("#attention .first"), "concern", first, "name", (card, concern) => {
    const { level, name, reason, fix, age } = concern;
    const down = age == null ? "Down" : `Down for ${duration(age)}`;
    setAttribute(card, "data-level", level);
    setLink(find(".name", card), name, linkToRow(concern));
    fill(card, {
      address: addressOf(concern),
      state: level === "fault" ? down : "Check",
      reason: capitalised(reason),
    });
    setAdvice(find(".fix", card), fix);
  });
  setList(find("#attention .others"), "listed-link", others, "name", (item, concern) => {
    setAttribute(item, "data-level", concern.level);
    setLink(find("a", item), concern.name, linkToRow(concern));
  });
}
