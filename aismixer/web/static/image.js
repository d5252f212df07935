// Words for the Pi image that a station runs, and for its last update.

const SETTLED = "kept";
const outcomeOf = (update) => update.outcome.replace("_", " ");

/** For a table: the version, and how the last update stands unless it has ended well. */
export function versionInWords({ image, uplink }) {
  const update = image?.last_update;
  if (!update || update.outcome === SETTLED) return image?.version ?? uplink?.version;
  return `${image.version} (update ${outcomeOf(update)})`;
}

export function updateInWords(update) {
  if (!update) return null;
  const day = new Date(update.time * 1000).toISOString().slice(0, 10);
  const what = `${update.version || "A bundle"} ${outcomeOf(update)}, ${day}`;
  return update.reason ? `${what}: ${update.reason}` : what;
}
