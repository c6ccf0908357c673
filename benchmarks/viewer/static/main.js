// Where the reader is, and the keys, buttons and links that move them.

import { readAddress, writeAddress } from "./address.js";
import { drawComment } from "./comment.js";
import { afterMistakes, choicesOffBoard, page, unpack } from "./data.js";
import { byId } from "./dom.js";
import { drawGraph, onGraphPointer } from "./graph.js";
import { drawList, listed, pointAtEntry, setUpList } from "./list.js";
import { drawLosses } from "./losses.js";
import { listMoves, pointAtMove } from "./moves.js";
import { drawStage } from "./stage.js";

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
async function openEntry(entry, move = 0) {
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
  goTo(move);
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
  m: () => press("next-mistake"),
  "shift m": () => goTo(afterMistakes(spot.game).findLast((move) => move < spot.move)),
  t: () => press("turning-point"),
  v: () => document.body.classList.toggle("no-hints"),
  "?": () => help.showModal(),
};

/** @param {KeyboardEvent} event */
function onKey(event) {
  const key = event.key.toLowerCase();
  const target = /** @type {Element} */ (event.target);
  if (event.altKey || event.ctrlKey || event.metaKey || target.closest("dialog")) return;
  // A menu keeps all its keys but ← and →, and a long reply those that scroll it.
  if (target.closest("select") && !["arrowleft", "arrowright"].includes(key)) return;
  const scrolls = page.entries.length === 1 || target.matches(".comment:focus-visible");
  if (scrolls && ["arrowup", "arrowdown"].includes(key)) return;
  const action = (event.shiftKey && KEYS[`shift ${key}`]) || KEYS[key];
  if (!action) return;
  event.preventDefault();
  inTurn(action);
}

function followAddress() {
  const { entry, move } = readAddress();
  drawList();
  return entry ? openEntry(entry, move) : openEntry(listed[0] ?? page.entries[0]);
}

function followFilters() {
  drawList();
  return listed.length ? openEntry(listed[0]) : goTo(spot.move);
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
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

const notes = [...page.notes];
if (!page.entries.length) notes.unshift(`There are no ${page.subject}s to show.`);
byId("notes").textContent = notes.join(" ");
byId("notes").hidden = !notes.length;
byId("pager").hidden = page.entries.length < 2;
byId("theme").addEventListener("click", switchTheme);
byId("show-help").addEventListener("click", () => help.showModal());
byId("close-help").addEventListener("click", () => help.close());
if (page.entries.length) start();
