// The vessels that are being heard, kept up to date from the changes that the mixer sends.

import { get } from "./api.js";
import { lookOf } from "./symbols.js";

export class LiveVessels {
  #byMmsi = new Map();
  #cursor = null;

  /** Fetch what has changed, and forget the vessels that have been silent for too long. */
  async refresh(signal) {
    let answer;
    do {
      answer = await get("map", { since: this.#cursor }, signal);
      this.#apply(answer);
    } while (answer.has_more);
    for (const vessel of this.#byMmsi.values()) {
      vessel.age = answer.now - vessel.heard;
      if (vessel.age >= answer.max_age) this.#byMmsi.delete(vessel.mmsi);
    }
  }

  /** Each has the API's columns, and its `position`, `look` and `age`. */
  all() {
    return [...this.#byMmsi.values()];
  }

  #apply({ cursor, is_fresh, fields, vessels }) {
    if (is_fresh) this.#byMmsi.clear();
    this.#cursor = cursor;
    for (const columns of vessels) {
      const vessel = {};
      fields.forEach((field, index) => (vessel[field] = columns[index]));
      vessel.position = vessel.lat == null ? null : [vessel.lat, vessel.lon];
      vessel.look = lookOf(vessel);
      this.#byMmsi.set(vessel.mmsi, vessel);
    }
  }
}
