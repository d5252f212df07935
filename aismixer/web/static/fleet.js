// The fleet view: one row for each station and sender, to search and to sort.

import { Poller, complaint, get } from "./api.js";
import {
  fill,
  find,
  setAttribute,
  setLink,
  setList,
  setOptions,
  setText,
  setVisible,
} from "./dom.js";
import { versionInWords } from "./image.js";
import { amend, linkTo } from "./place.js";
import { rankOf, stateInWords, toneOf } from "./row.js";
import { ago, byteSize, capitalised, joined, miles, number, percent } from "./words.js";

// A column has the class of its cells, its title, the value to sort by, and that value's words.
// One that `isFalling` has its greatest value first until it is turned round.
const COLUMNS = [
  { id: "name", title: "Name", value: (row) => row.name },
  { id: "state", title: "State", value: rankOf },
  { id: "hub", title: "Hub", value: (row) => row.hub, words: (text) => text },
  { id: "heard", title: "Last heard", value: (row) => row.last_heard, words: ago, isFalling: true },
  {
    id: "rate",
    title: "Messages a minute",
    value: (row) => row.per_minute,
    words: number,
    isFalling: true,
  },
  {
    id: "range",
    title: "Best range",
    value: (row) => row.best_range,
    words: miles,
    isFalling: true,
  },
  {
    id: "backlog",
    title: "Backlog",
    value: (row) => row.uplink?.backlog,
    words: number,
    isFalling: true,
  },
  {
    id: "data",
    title: "Data this month",
    value: (row) => row.uplink?.bytes_this_month,
    words: byteSize,
    isFalling: true,
  },
  { id: "version", title: "Version", value: versionInWords, words: (text) => text },
  {
    id: "availability",
    title: "Available for 7\u00a0days",
    value: (row) => row.availability?.week,
    words: percent,
  },
];
const FIGURES = COLUMNS.filter(({ words }) => words);
const compareText = new Intl.Collator("en", { numeric: true }).compare;

const search = find("#fleet-search");
const orderMenu = find("#fleet-order");
let rows = null;
/** A column's id, with a minus before it if the column is turned round. */
let order = "state";

const poller = new Poller(
  5,
  async (signal) => {
    rows = (await get("fleet", {}, signal)).rows.sort((a, b) => compareText(a.name, b.name));
    show();
  },
  (error) => setText(find("#fleet-problem"), complaint(error)),
);

export function open(place) {
  search.value = place.search ?? "";
  order = COLUMNS.some(({ id }) => [id, `-${id}`].includes(place.order)) ? place.order : "state";
  show();
  poller.start();
}

export function close() {
  poller.stop();
}

const isCluster = () => rows.some(({ hub }) => hub);

const choices = () => ({ search: search.value || null, order: order === "state" ? null : order });

/** A link to this view as it was left. */
export const linkBack = () => linkTo("fleet", choices());

function choose(newOrder) {
  order = newOrder;
  amend(choices());
  show();
}

search.addEventListener("input", () => choose(order));
orderMenu.addEventListener("change", () => choose(orderMenu.value));
find("#fleet-table thead").addEventListener("click", ({ target }) => {
  if (target.value) choose(target.value === order ? `-${order}` : target.value);
});
find("#fleet-table tbody").addEventListener("click", ({ target }) => {
  const isSelecting = !getSelection().isCollapsed;
  if (!target.closest("a") && !isSelecting) target.closest("tr")?.querySelector("a").click();
});

function show() {
  if (!rows) return;
  const column = COLUMNS.find(({ id }) => order.replace("-", "") === id);
  const isFalling = Boolean(column.isFalling) !== order.startsWith("-");
  const shown = rows.filter(matcher(search.value)).sort(comparer(column, isFalling));
  showHeadings(column, isFalling);
  setText(find("#fleet-count"), countInWords(shown.length));
  setVisible(find("#fleet-table"), shown.length);
  find("#fleet-table").classList.toggle("has-hubs", isCluster());
  setList(find("#fleet-table tbody"), "fleet-row", shown, "name", showRow);
}

function matcher(query) {
  const wanted = query.toLowerCase().split(/\s+/);
  return (row) => {
    const { name, address, hub, state, reason } = row;
    const text = joined(name, address, hub, state, reason, versionInWords(row)).toLowerCase();
    return wanted.every((word) => text.includes(word));
  };
}

/** Rows that lack the value come last in either direction. */
function comparer({ value }, isFalling) {
  return (first, second) => {
    const [a, b] = [value(first), value(second)];
    if (a == null || b == null) return (a == null) - (b == null);
    return (isFalling ? -1 : 1) * (typeof a === "string" ? compareText(a, b) : a - b);
  };
}

function countInWords(matching) {
  if (!rows.length) return "No station or sender has been heard yet";
  const count = (tone) => rows.filter((row) => toneOf(row) === tone).length;
  const [down, toCheck] = [count("fault"), count("check")];
  const all = `${number(rows.length)} in the fleet`;
  return joined(
    matching < rows.length ? `${number(matching)} of ${all}` : all,
    down && `${number(down)} down`,
    toCheck && `${number(toCheck)} to check`,
  );
}

function showHeadings(sorted, isFalling) {
  const columns = COLUMNS.filter(({ id }) => id !== "hub" || isCluster());
  setList(find("#fleet-table thead tr"), "column", columns, "id", (heading, column) => {
    const direction = isFalling ? "descending" : "ascending";
    setAttribute(heading, "aria-sort", column === sorted ? direction : null);
    setAttribute(find("button", heading), "value", column.id);
    setText(find("button", heading), column.title);
  });
  const options = columns.flatMap(({ id, title, isFalling: falls }) => [
    [id, id === "state" ? "Broken first" : `${title} ${falls ? "↓" : "↑"}`],
    [`-${id}`, id === "state" ? "Working first" : `${title} ${falls ? "↑" : "↓"}`],
  ]);
  setOptions(orderMenu, options, order);
}

function showRow(line, row) {
  const tone = toneOf(row);
  setAttribute(line, "data-level", tone);
  setLink(find(".name", line), row.name, linkTo("station", { name: row.name }));
  fill(line, {
    address: row.address,
    state: stateInWords(row),
    reason: tone === "ok" ? "" : capitalised(row.reason),
    ...Object.fromEntries(FIGURES.map(({ id, value, words }) => [id, words(value(row))])),
  });
}
