// A time range from the archive: choosing it, playing it, and downloading it.

import { Refusal, get, url } from "./api.js";
import { fill, find, setAttribute, setText, setVisible } from "./dom.js";
import { bearing, distance, near } from "./geography.js";
import { go, linkWith } from "./place.js";
import { lookOf } from "./symbols.js";
import { counted, dateAndTime, mmsi, timeOfDay } from "./words.js";

const TIMEOUT_SECONDS = 90;
const LINGER_SECONDS = 1800;
const PLAY_STEPS = 300;
const PLAY_STEP_MS = 100;

const panel = find("#past");
const form = find("form", panel);
const slider = find("#moment");

export class Past {
  /** The `from` and `to` that are shown, or null while the map is live. */
  range = null;
  #tracks = [];
  #request = new AbortController();
  #player = null;

  /** `onLoad` is called when a range has arrived, and `onMove` when another moment is chosen. */
  constructor(onLoad, onMove) {
    Object.assign(this, { onLoad, onMove });
    slider.addEventListener("input", () => this.#moved());
    find("#play").addEventListener("click", () => (this.#player ? this.#pause() : this.#play()));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      const [from, to] = [form.from, form.to].map(({ value }) => new Date(value) / 1000);
      if (from === this.range?.from && to === this.range?.to) this.#load();
      else go({ from, to });
    });
    for (const button of panel.querySelectorAll("[data-hours]")) {
      button.addEventListener("click", () => go(lastHours(button.dataset.hours)));
    }
    fillForm(lastHours(1));
  }

  open(place) {
    const range = { from: Number(place.from), to: Number(place.to) };
    const isPast = Object.values(range).every(
      (time) => !Number.isNaN(new Date(1000 * time).getTime()),
    );
    if (!isPast) this.close();
    else if (range.from !== this.range?.from || range.to !== this.range?.to) {
      this.range = range;
      panel.open = true;
      fillForm(range);
      this.#load();
    }
    setAttribute(find(".live", panel), "href", linkWith({ from: null, to: null }));
    setVisible(find(".live", panel), isPast);
    fill(panel, { chosen: isPast ? `${dateAndTime(range.from)} to ${dateAndTime(range.to)}` : "" });
    if (isPast) showDownloads(range, place.mmsi);
  }

  close() {
    this.range = null;
    this.#clear("");
  }

  /** Where each track starts and ends. */
  positions() {
    return this.#tracks.flatMap(({ track }) => [track[0], track.at(-1)]);
  }

  /** The vessels as they were at the chosen moment, each with its `trail` up to then. */
  vessels() {
    const longestGap = Math.max(LINGER_SECONDS, (slider.max - slider.min) / 10);
    return this.#tracks.map((vessel) => asAt(vessel, slider.valueAsNumber, longestGap));
  }

  #clear(remark) {
    this.#request.abort();
    this.#pause();
    this.#tracks = [];
    fill(panel, { remark });
    setVisible(find("#player"), false);
    setVisible(find(".downloads", panel), false);
  }

  async #load() {
    this.#clear("Reading the archive…");
    const { signal } = (this.#request = new AbortController());
    let answer;
    try {
      answer = await get("past", this.range, signal, TIMEOUT_SECONDS);
    } catch (error) {
      const reason = error instanceof Refusal ? error.message : "no answer";
      if (!signal.aborted) fill(panel, { remark: `That range cannot be shown: ${reason}.` });
      return;
    }
    this.#tracks = answer.vessels.filter(({ track }) => track.length);
    // The slider starts just before the first position, since a young archive may hold little.
    const first = Math.min(answer.covers_until, ...this.#tracks.map(({ track }) => track[0][2]));
    slider.min = Math.max(this.range.from, Math.floor(first) - 1);
    slider.max = Math.ceil(answer.covers_until);
    slider.value = slider.max;
    fill(panel, { remark: shortcomings(answer, this.range) });
    setVisible(find("#player"), this.#tracks.length);
    setVisible(find(".downloads", panel), true);
    this.#moved();
    this.onLoad();
  }

  #moved() {
    const words = dateAndTime(slider.valueAsNumber) + timeOfDay(slider.valueAsNumber).slice(-3);
    setText(find("#player time"), words);
    setAttribute(slider, "aria-valuetext", words);
    this.onMove();
  }

  #play() {
    if (slider.value === slider.max) slider.value = slider.min;
    setText(find("#play"), "Pause");
    this.#player = setInterval(() => {
      slider.valueAsNumber += Math.ceil((slider.max - slider.min) / PLAY_STEPS);
      if (slider.value === slider.max) this.#pause();
      this.#moved();
    }, PLAY_STEP_MS);
  }

  #pause() {
    clearInterval(this.#player);
    this.#player = null;
    setText(find("#play"), "Play");
  }
}

function lastHours(hours) {
  const to = 60 * Math.ceil(Date.now() / 60_000);
  return { from: to - 3600 * hours, to };
}

/** The form is in the reader's own time zone. */
function fillForm(range) {
  for (const [name, time] of Object.entries(range)) {
    const local = time - 60 * new Date(1000 * time).getTimezoneOffset();
    form[name].valueAsNumber = 60_000 * Math.floor(local / 60);
  }
}

function showDownloads(range, chosenMmsi) {
  fill(panel, { subject: chosenMmsi ? `Download ${mmsi(chosenMmsi)} as` : "Download as" });
  for (const link of panel.querySelectorAll("[data-format]")) {
    link.href = url("export", { ...range, mmsi: chosenMmsi, format: link.dataset.format });
  }
}

function shortcomings({ vessels, covers_until, omitted, problems }, { to }) {
  const sentences = [
    !vessels.length && "The archive has no positions in that range.",
    covers_until < to && `The range holds too much, so it ends at ${dateAndTime(covers_until)}.`,
    omitted && `It leaves out ${counted(omitted, "vessel")} beyond the limit.`,
    problems && `${counted(problems, "file")} could not be read.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

/** Between two fixes, a vessel is taken to sail straight, unless they are far apart in time. */
function asAt({ track, ...identity }, moment, longestGap) {
  const trail = track.filter(([, , time]) => time <= moment);
  const vessel = { ...identity, trail, position: null };
  const [last, next] = [trail.at(-1), track[trail.length]];
  if (last) {
    const isBetween = next && next[2] - last[2] <= longestGap;
    vessel.age = isBetween ? 0 : moment - last[2];
    if (isBetween) vessel.position = between(last, next, moment);
    else if (vessel.age <= longestGap) vessel.position = last;
    const [from, to] = isBetween ? [last, next] : [trail.at(-2), last];
    if (from && to[2] > from[2]) {
      vessel.course = bearing(from, to);
      vessel.speed = (3600 * distance(from, to)) / (to[2] - from[2]);
    }
    if (isBetween) trail.push(vessel.position);
  }
  return { ...vessel, look: lookOf(vessel) };
}

function between([lat1, lon1, time1], [lat2, lon2, time2], moment) {
  const share = (moment - time1) / (time2 - time1);
  return [lat1 + share * (lat2 - lat1), near(lon1 + share * (near(lon2, lon1) - lon1), 0)];
}
