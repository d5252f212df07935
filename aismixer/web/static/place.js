// Where the reader is: a view and its choices. They are kept in the URL's hash, as in
// "#map?mmsi=211000001", so that links and the Back button work.

export function here() {
  const [, view, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  return { ...Object.fromEntries(new URLSearchParams(query)), view };
}

/** A link to a view. Choices that are null or undefined are left out. */
export function linkTo(view, choices = {}) {
  const given = Object.entries(choices).filter(([, value]) => value != null);
  return given.length ? `#${view}?${new URLSearchParams(given)}` : `#${view}`;
}

/** A link to the present place, with some choices changed. */
export function linkWith(changes) {
  const { view, ...choices } = here();
  return linkTo(view, { ...choices, ...changes });
}

export function go(changes) {
  location.hash = linkWith(changes);
}

/** Note a small choice, such as a search, without making it a step for the Back button. */
export function amend(changes) {
  history.replaceState(null, "", linkWith(changes));
}

/** A link to the row of something that needs a look. */
export function linkToRow({ group, name }) {
  if (group === "station" || group === "source") return linkTo("station", { name });
  return linkTo("status", { group, name });
}
