// Starts the page: keeps the verdict up to date, and opens the view that the URL names.
//
// A view has `open(place)`, which is called again whenever the place changes, and `close()`.
// It asks the mixer for nothing while it is closed. It may have `showOverview(overview)` too.

import { Poller, get } from "./api.js";
import { find, setAttribute, setVisible } from "./dom.js";
import * as fleet from "./fleet.js";
import * as map from "./map.js";
import { here } from "./place.js";
import * as station from "./station.js";
import * as status from "./status.js";
import { loadDropReasons } from "./traffic.js";
import { showNoAnswer, showVerdict } from "./verdict.js";

const VIEWS = new Map(Object.entries({ status, map, fleet, station }));
/** Where the reader was in the fleet, to come back to from a station. */
let inFleet = { scroll: 0, focus: null };
let current = null;
let overview = null;

function navigate() {
  const place = here();
  const name = VIEWS.has(place.view) ? place.view : "status";
  if (name !== current) switchTo(name);
  VIEWS.get(name).open(place);
  if (overview) VIEWS.get(name).showOverview?.(overview);
}

function switchTo(name) {
  if (current === "fleet") inFleet = { scroll: scrollY, focus: document.activeElement };
  const isReturn = current === "station" && name === "fleet";
  VIEWS.get(current)?.close();
  current = document.body.dataset.view = name;
  for (const each of VIEWS.keys()) setVisible(find(`#${each}-view`), each === name);
  const tab = name === "station" ? "#fleet" : `#${name}`;
  for (const link of find("nav").children) {
    setAttribute(link, "aria-current", link.hash === tab ? "page" : null);
  }
  scrollTo(0, isReturn ? inFleet.scroll : 0);
  if (isReturn) inFleet.focus?.focus({ preventScroll: true });
}

async function refresh(signal) {
  await loadDropReasons(signal);
  const latest = await get("overview", {}, signal);
  // After an upgrade, the mixer has a newer page than this one.
  if (overview && overview.version !== latest.version) location.reload();
  overview = latest;
  showVerdict(overview);
  VIEWS.get(current).showOverview?.(overview);
}

history.scrollRestoration = "manual";
addEventListener("hashchange", navigate);
// A link to the present place changes no hash, but the reader may have scrolled or panned away.
addEventListener("click", ({ target }) => {
  if (target.closest("a")?.getAttribute("href") === location.hash) navigate();
});
navigate();
new Poller(3, refresh, (error) => error && showNoAnswer()).start();
