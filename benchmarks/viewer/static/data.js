// The games that Python wrote into the page, and what can be read off them.

import { byId } from "./dom.js";

/** @type {Page} */
export const page = JSON.parse(byId("data").textContent);

/** @type {(entry: Entry) => Promise<Game>} */
export function unpack(entry) {
  const bytes = Uint8Array.from(atob(entry.packed), (character) => character.charCodeAt(0));
  const stream = new Response(bytes).body?.pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

/** The seat whose margins the values are. @param {Game} game */
export function sideOf(game) {
  return game.analysis?.side ?? 0;
}

/**
 * Who wins a position of this value, unless it is a draw.
 * @type {(game: Game, value: number) => number}
 */
export function winnerAt(game, value) {
  return value > 0 ? sideOf(game) : 1 - sideOf(game);
}

/** @type {(game: Game, ply: number) => Mark} */
export function markOf(game, ply) {
  return game.analysis?.marks[ply] ?? "";
}

/** @type {(game: Game, ply: number) => string} */
export function moveName(game, ply) {
  const action = game.actions[ply];
  return action === null ? (game.forfeit ?? "") : page.actionNames[action];
}

/** Then no move is worth picking out. @type {(game: Game, ply: number) => boolean} */
export function allAreBest(game, ply) {
  const isForfeit = game.forfeit !== null && ply === game.actions.length - 1;
  return !isForfeit && game.analysis?.bestActions[ply]?.length === game.legal[ply].length;
}

/** The legal moves of a position. @type {(game: Game, ply: number) => Choice[]} */
export function choicesAt(game, ply) {
  const { analysis, actions } = game;
  const best = allAreBest(game, ply) ? [] : (analysis?.bestActions[ply] ?? []);
  return game.legal[ply].map((action, index) => ({
    name: page.actionNames[action],
    cell: game.legalCells[ply][index],
    value: analysis?.values[ply]?.[index] ?? null,
    isExact: (actions[ply] === action ? analysis?.solved[ply + 1] : analysis?.exact[ply]) ?? false,
    isBest: best.includes(action),
    isPlayed: actions[ply] === action,
  }));
}

/** @type {(game: Game, ply: number) => boolean} */
export function mustPass(game, ply) {
  return game.legal[ply][0] === page.passAction;
}

/** The legal moves that have no cell. @type {(game: Game, ply: number) => Choice[]} */
export function choicesOffBoard(game, ply) {
  return mustPass(game, ply) ? [] : choicesAt(game, ply).filter((choice) => choice.cell < 0);
}

/** The positions just after each mistake. @param {Game} game */
export function afterMistakes(game) {
  return game.analysis?.marks.flatMap((mark, ply) => (mark ? [ply + 1] : [])) ?? [];
}
