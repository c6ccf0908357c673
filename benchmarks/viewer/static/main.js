// Where the reader is, and the keys, buttons and links that move them.

import { readAddress, writeAddress } from "./address.js";
import { drawComment } from "./comment.js";
import { afterMistakes, choicesOffBoard, page, unpack } from "./data.js";
import { byId } from "./dom.js";
import { drawGraph, onGraphPointer } from "./graph.js";
import { afterWorstMove, drawList, filter, listed, pointAtEntry, setUpList } from "./list.js";
import { drawLosses } from "./losses.js";
import { listMoves, pointAtMove } from "./moves.js";
import { drawStage } from "./stage.js";
import { setUpTheme } from "./theme.js";

/** @type {Spot} */
let spot;
let queue = Promise.resolve();
const help = /** @type {HTMLDialogElement} */ (byId("help"));

/**
 * Unpacking a game takes a moment, and keys that are pressed meanwhile must act on that game.
 * @param {() => unknown} action
 */
function inTurn(action) {
  queue = queue.then(action).then(() => {}, reportError);
}

/** @type {(entry: Entry | undefined, move?: number) => Promise<void>} */
async function openEntry(entry, move) {
  if (!entry) return;
  const game = await unpack(entry);
  spot = { entry, game, move: 0 };
  // Room is kept for the whole game, so that nothing jumps from one move to the next.
  const hasStrip = game.legal.some((_, ply) => choicesOffBoard(game, ply).length > 0);
  document.body.classList.toggle("with-strip", hasStrip);
  document.body.classList.toggle("with-replies", game.replies.length > 0);
  byId("place").textContent = `${page.subject} ${entry.number}`;
  listMoves(spot, (chosen) => inTurn(() => goTo(chosen)));
  drawLosses(spot);
  pointAtEntry(entry);
  showNotes();
  // A list that is sorted by its worst mistakes leads to them.
  goTo(move ?? (filter("sort").value === "mistake" ? afterWorstMove(entry, game) : 0) ?? 0);
}

/** @param {number | undefined} wanted */
function goTo(wanted) {
  if (wanted === undefined) return;
  const move = Math.max(0, Math.min(wanted, spot.entry.length));
  const isStep = move === spot.move + 1;
  spot = { ...spot, move };
  drawStage(spot, isStep);
  drawComment(spot);
  drawGraph(spot);
  pointAtMove(move);
  writeAddress(spot.entry, move);
  // Not `disabled`, which would take the focus from a button that has just been pressed.
  for (const [id, target] of Object.entries({ ...MOVE_TARGETS, ...ENTRY_TARGETS })) {
    byId(id).setAttribute("aria-disabled", String([undefined, move].some((no) => no === target())));
  }
}

/** Where each button leads, by its id. @type {Record<string, () => number | undefined>} */
const MOVE_TARGETS = {
  first: () => 0,
  back: () => Math.max(0, spot.move - 1),
  forward: () => Math.min(spot.entry.length, spot.move + 1),
  last: () => spot.entry.length,
  "next-mistake": () => afterMistakes(spot.game).find((move) => move > spot.move),
  "worst-move": () => afterWorstMove(spot.entry, spot.game),
  "turning-point": () => {
    const ply = spot.game.analysis?.turningPly ?? null;
    return ply === null ? undefined : ply + 1;
  },
};

/** @type {Record<string, () => Entry | undefined>} */
const ENTRY_TARGETS = {
  "previous-game": () => listed[listed.indexOf(spot.entry) - 1],
  "next-game": () => listed[listed.indexOf(spot.entry) + 1],
};

/** @param {string} id */
function press(id) {
  return id in ENTRY_TARGETS ? openEntry(ENTRY_TARGETS[id]()) : goTo(MOVE_TARGETS[id]());
}

/** @type {Record<string, (() => unknown) | undefined>} */
const KEYS = {
  arrowleft: () => press("back"),
  arrowright: () => press("forward"),
  arrowup: () => press("previous-game"),
  arrowdown: () => press("next-game"),
  home: () => press("first"),
  end: () => press("last"),
  m: () => press(page.subject === "mistake" ? "next-game" : "next-mistake"),
  "shift m": () =>
    page.subject === "mistake"
      ? press("previous-game")
      : goTo(afterMistakes(spot.game).findLast((move) => move < spot.move)),
  w: () => press("worst-move"),
  t: () => press("turning-point"),
  v: () => document.body.classList.toggle("no-hints"),
  "?": () => help.showModal(),
};

/** @param {KeyboardEvent} event */
function onKey(event) {
  const key = event.key.toLowerCase();
  const target = /** @type {Element} */ (event.target);
  if (event.altKey || event.ctrlKey || event.metaKey || target.closest("dialog")) return;
  // A menu keeps ↑ and ↓, and so does a long reply, which they scroll.
  const scrolls = page.entries.length === 1 || target.matches("select, .comment:focus-visible");
  if (scrolls && ["arrowup", "arrowdown"].includes(key)) return;
  const action = (event.shiftKey && KEYS[`shift ${key}`]) || KEYS[key];
  if (!action) return;
  event.preventDefault();
  inTurn(action);
}

async function followAddress() {
  const { number, entry, move } = readAddress();
  drawList();
  await (entry ? openEntry(entry, move) : openEntry(listed[0] ?? page.entries[0]));
  if (number !== null && !entry) {
    const { subject } = page;
    showNotes(`This page has no ${subject} ${number}, so here is ${subject} ${spot.entry.number}.`);
  }
}

/** The reader stays where they are, unless their game has left the list. */
function followFilters() {
  drawList();
  if (listed.length && !listed.includes(spot.entry)) return openEntry(listed[0]);
  pointAtEntry(spot.entry);
  return goTo(spot.move);
}

/** @param {string[]} first Sentences that go before the page's own. */
function showNotes(...first) {
  byId("notes").textContent = [...first, ...page.notes].join(" ");
  byId("notes").hidden = !byId("notes").textContent;
}

function start() {
  const { classList } = document.body;
  byId("main").hidden = false;
  classList.add(`of-${page.subject}s`);
  classList.toggle("reviewed", page.subject === "game" && page.entries[0].worst !== null);
  classList.toggle("alone", page.entries.length === 1);
  setUpList((entry) => {
    byId("players").scrollIntoView({ block: "nearest" }); // On a phone, the list is far below.
    inTurn(() => openEntry(entry));
  });
  inTurn(followAddress);

  for (const id of Object.keys({ ...MOVE_TARGETS, ...ENTRY_TARGETS })) {
    byId(id).addEventListener("click", () => inTurn(() => press(id)));
  }
  byId("filters").addEventListener("change", () => inTurn(followFilters));
  onGraphPointer((share) => inTurn(() => goTo(Math.round(share * spot.entry.length))));
  new ResizeObserver(() => inTurn(() => drawGraph(spot))).observe(byId("graph"));
  addEventListener("keydown", onKey);
  addEventListener("hashchange", () => inTurn(followAddress));
}

byId("pager").hidden = page.entries.length < 2;
setUpTheme();
byId("show-help").addEventListener("click", () => help.showModal());
byId("close-help").addEventListener("click", () => help.close());
if (page.entries.length) start();
else showNotes(`There are no ${page.subject}s to show.`);
