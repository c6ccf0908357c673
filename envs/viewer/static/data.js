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

/**
 * Turns alternate strictly in every game, since a pass is a move.
 * @type {(game: Game, ply: number) => number}
 */
export function moverOf(game, ply) {
  return (game.firstMover + ply) % 2;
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
  const best = allAreBest(game, ply) ? [] : (game.analysis?.bestActions[ply] ?? []);
  return game.legal[ply].map((action, index) => ({
    name: page.actionNames[action],
    cell: game.legalCells[ply][index],
    value: game.analysis?.values[ply]?.[index] ?? null,
    isBest: best.includes(action),
    isPlayed: game.actions[ply] === action,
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
