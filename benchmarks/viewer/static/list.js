// The list of games, with its filters and its order.

import { page } from "./data.js";
import { byId, classes, fill, html, makeCurrent, playerName, seatDisc } from "./dom.js";
import { counted, resultInWords, scores } from "./words.js";

/** @typedef {"player" | "result" | "sort"} Filter */
/** @type {Filter[]} */
export const FILTERS = ["player", "result", "sort"];

/** The entries that pass the filters, in order. @type {Entry[]} */
export let listed = [];

/** @param {Filter} name */
export function filter(name) {
  return /** @type {HTMLSelectElement} */ (byId(name));
}

/** Offer only what bears on these games. @param {(entry: Entry) => void} open */
export function setUpList(open) {
  const names = new Set(page.entries.flatMap((entry) => entry.players));
  for (const name of [...names].sort(new Intl.Collator("en", { numeric: true }).compare)) {
    filter("player").append(html("option", { value: name }, name));
  }
  if (!page.entries[0].worst) filter("sort").querySelector("[value=mistake]")?.remove();
  if (!page.hasMargins) filter("sort").querySelector("[value=margin]")?.remove();
  byId("filters").hidden = page.subject === "mistake";
  byId("to-list").append(page.subject === "mistake" ? "List" : "Filters");
  byId("to-list").addEventListener("click", () => byId("browser").scrollIntoView());
  // A menu that was clicked gives the arrow keys back. One that is worked by keys still needs them.
  let isClicked = false;
  for (const type of ["pointerdown", "keydown"]) {
    addEventListener(type, () => {
      isClicked = type === "pointerdown";
    });
  }
  for (const menu of FILTERS.map(filter)) {
    menu.addEventListener("change", () => isClicked && menu.blur());
  }
  byId("rows").addEventListener("click", ({ target }) => {
    const row = /** @type {Element} */ (target).closest("button");
    if (row) open(listed[[...byId("rows").children].indexOf(row)]);
  });
}

/** The seats of the chosen player, or both. @param {Entry} entry */
function seats(entry) {
  const player = filter("player").value;
  return [0, 1].filter((seat) => !player || entry.players[seat] === player);
}

/** The most that one of their moves lost, or -1 if none was judged. @param {Entry} entry */
function worst(entry) {
  return Math.max(...seats(entry).map((seat) => entry.worst?.[seat] ?? -1));
}

/**
 * The position just after that move, unless it lost nothing.
 * @type {(entry: Entry, game: Game) => number | undefined}
 */
export function afterWorstMove(entry, { analysis, movers }) {
  const ply = (analysis?.losses ?? []).findIndex(
    (lost, n) => lost && lost === worst(entry) && seats(entry).includes(movers[n]),
  );
  return ply < 0 ? undefined : ply + 1;
}

export function drawList() {
  const player = filter("player").value;
  // A game is only won or lost from somebody's side.
  for (const option of filter("result").options) {
    option.disabled = !player && ["lost", "won"].includes(option.value);
    if (option.disabled && option.selected) filter("result").value = "";
  }

  /** @type {Record<string, (entry: Entry, seat: number) => boolean>} */
  const results = {
    "": () => true,
    lost: (entry, seat) => entry.winner === 1 - seat,
    won: (entry, seat) => entry.winner === seat,
    drawn: (entry) => entry.winner === null && entry.ending !== "unfinished",
  };
  /** @type {Record<string, (entry: Entry) => number>} */
  const orders = {
    "": (entry) => entry.number,
    mistake: (entry) => -worst(entry),
    margin: (entry) => -entry.margin,
    length: (entry) => entry.length,
  };
  const [hasResult, key] = [results[filter("result").value], orders[filter("sort").value]];
  listed = page.entries
    .filter((entry) => seats(entry).some((seat) => hasResult(entry, seat)))
    .sort((one, other) => key(one) - key(other));

  const all = counted(page.entries.length, page.subject);
  const part =
    listed.length < page.entries.length ? `${listed.length.toLocaleString("en")} of ` : "";
  const costName = page.subject === "game" ? "worst loss" : "for the agent";
  fill(byId("count"), [part + all, page.entries[0].worst && html("span", {}, costName)]);
  const row = page.subject === "game" ? gameRow : mistakeRow;
  fill(
    byId("rows"),
    listed.map((entry) => row(entry, worst(entry))),
  );
}

/** @type {(entry: Entry, worst: number) => HTMLElement} */
function gameRow(entry, worst) {
  const lines = scores(entry).map((score, seat) =>
    html(
      "span",
      { class: classes({ line: true, winner: entry.winner === seat }) },
      seatDisc(seat),
      playerName(entry.players[seat]),
      score,
    ),
  );
  return html(
    "button",
    { type: "button", tabindex: -1, title: resultInWords(entry) },
    html("small", {}, String(entry.number)),
    html("span", { class: "lines" }, ...lines),
    entry.worst && cost(worst),
  );
}

/** @type {(entry: Entry, worst: number) => HTMLElement} */
function mistakeRow(entry, worst) {
  return html(
    "button",
    { type: "button", tabindex: -1 },
    html("small", {}, String(entry.number)),
    html(
      "span",
      { class: "lines" },
      ...entry.summary.map((text, n) =>
        html("span", { class: classes({ line: true, winner: n === 0 }) }, html("bdi", {}, text)),
      ),
    ),
    page.hasMargins && cost(worst),
  );
}

/** @param {number} lost Below 0 if no move was judged. */
function cost(lost) {
  const size = page.hasMargins ? String(lost) : "??";
  return html("span", { class: "cost" }, lost < 0 ? "–" : lost === 0 ? "none" : size);
}

/** @param {Entry} entry */
export function pointAtEntry(entry) {
  const list = byId("rows");
  makeCurrent(list, /** @type {HTMLElement | undefined} */ (list.children[listed.indexOf(entry)]));
}
