// Names and reasons come from the network. They reach the page only through textContent.
"use strict";

const REFRESH_MS = 3000;
const TIMEOUT_MS = 8000;
const RECENT_SECONDS = 600;
const RANGES_NM = [2, 4, 8, 12, 20, 40, 60, 100, 200, 400, 1000, 2000, 4000, 12000];

const find = (selector, within = document) => within.querySelector(selector);
const number = (value) => Math.round(value).toLocaleString("en");

function age(seconds) {
  for (const [unit, size] of [["d", 86400], ["h", 3600], ["min", 60]]) {
    if (seconds >= 2 * size) return `${Math.floor(seconds / size)} ${unit}`;
  }
  return `${Math.round(seconds)} s`;
}

function shape(tag, attributes, text = "") {
  const element = document.createElementNS(find("#plot").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

// One bar a minute, with the present rate at the right.
function bars(rates) {
  const top = Math.max(1, ...rates);
  const bar = (rate, n) => `M${61 - rates.length + n} 10v${(-10 * rate) / top}h1V10z`;
  return rates.map(bar).join("");
}

function row(part) {
  const item = find("#row").content.firstElementChild.cloneNode(true);
  const put = (name, text) => (find(name, item).textContent = text);
  const drops = Object.entries(part.drops).map(([why, count]) => `${why} ${number(count)}`);
  item.className = part.state;
  put(".name", part.name);
  put(".state", `${part.state} for ${age(part.age)}`);
  put(".reason", part.reason);
  put(".drops", drops.length ? `dropped: ${drops.join(", ")}` : "");
  if (part.per_minute === null) {
    find(".hour", item).remove();
  } else {
    put(".figures", `${number(part.per_minute)}/min, total ${number(part.total)}`);
    find(".hour path", item).setAttribute("d", bars([...part.history, part.per_minute]));
  }
  return item;
}

function showVerdict(level, text) {
  find("#verdict").className = level.toLowerCase();
  if (find("#summary").textContent !== text) find("#summary").textContent = text;
  document.title = `${level} - aismixer`;
}

function showStatus(status) {
  const lead = status.verdict === "fault" ? "Needs attention: " : "";
  showVerdict(status.verdict.toUpperCase(), lead + status.summary);
  const about = [status.station_id, `aismixer ${status.version}`, `up ${age(status.uptime)}`];
  find("#about").textContent = about.filter(Boolean).join(" · ");

  const refused = status.reload_error ? [`The last reload was refused: ${status.reload_error}`] : [];
  const note = (textContent) => Object.assign(document.createElement("li"), { textContent });
  find("#notes").replaceChildren(...[...refused, ...status.warnings].map(note));

  status.archive = status.services.filter((service) => service.kind === "archive");
  for (const group of ["inputs", "stations", "destinations", "archive"]) {
    const downFirst = status[group].sort((a, b) => (b.state === "down") - (a.state === "down"));
    find(`#${group}`).hidden = !downFirst.length;
    find(`#${group} ul`).replaceChildren(...downFirst.map(row));
  }
}

function dot(vessel, range) {
  const radius = (100 * vessel.nm) / range;
  const angle = (vessel.bearing * Math.PI) / 180;
  const element = shape("circle", {
    class: vessel.age < RECENT_SECONDS ? "vessel" : "vessel old",
    cx: radius * Math.sin(angle),
    cy: -radius * Math.cos(angle),
    r: 2,
  });
  const mmsi = String(vessel.mmsi).padStart(9, "0");
  element.append(shape("title", {}, `${mmsi}: ${vessel.nm} nm, ${age(vessel.age)} ago`));
  return element;
}

function showPlot({ vessels, omitted, around_antenna: aroundAntenna }) {
  // A few positions are always far off, from jammed GPS, and must not set the scale.
  const distances = vessels.map((vessel) => vessel.nm).sort((a, b) => a - b);
  const most = distances[Math.floor(0.95 * (distances.length - 1))] ?? 16;
  const range = RANGES_NM.find((nm) => nm >= 1.2 * most) ?? RANGES_NM.at(-1);
  const inside = vessels.filter((vessel) => vessel.nm <= range);

  const grid = [25, 50, 75, 100].flatMap((r) => [
    shape("circle", { class: "ring", r }),
    shape("text", { x: 2, y: r - 2 }, `${(range * r) / 100} nm`),
  ]);
  find("#plot").replaceChildren(
    shape("path", { class: "ring", d: "M-100 0H100M0 -100V100" }),
    shape("text", { x: -2.5, y: -102 }, "N"),
    ...grid,
    ...inside.map((vessel) => dot(vessel, range)),
  );

  const beyond = vessels.length - inside.length;
  let caption = `${number(vessels.length)} vessel${vessels.length === 1 ? "" : "s"}`;
  if (omitted) caption = `The latest ${caption} of ${number(vessels.length + omitted)}`;
  if (beyond) caption += `, ${number(beyond)} of them beyond the plot`;
  if (!aroundAntenna) caption += ". Set position in the config to centre this on the antenna";
  else if (vessels.length) caption += `. The farthest is at ${distances.at(-1).toFixed(1)} nm`;
  find("#caption").textContent = `${caption}.`;
}

async function get(path) {
  const patience = new AbortController();
  setTimeout(() => patience.abort(), TIMEOUT_MS);
  return (await fetch(path, { signal: patience.signal })).json();
}

async function refresh() {
  try {
    const [status, plot] = await Promise.all([get("api/status"), get("api/vessels")]);
    showStatus(status);
    showPlot(plot);
    find("main").className = "";
  } catch {
    showVerdict("FAULT", "No answer from aismixer. What is shown below is out of date.");
    find("main").className = "stale";
  }
  setTimeout(refresh, REFRESH_MS);
}

refresh();
