// The list of a game's moves, a column for each seat.

import { markOf, moveName, page } from "./data.js";
import { byId, classes, fill, html, icon, makeCurrent, playerName, seatDisc } from "./dom.js";
import { MARK_NAMES, resultInWords, valueLabel } from "./words.js";

/** @type {(spot: Spot, goTo: (move: number) => void) => void} */
export function listMoves({ entry, game }, goTo) {
  const answered = new Set(game.replies.map((reply) => reply.ply));
  const buttons = game.actions.flatMap((_, ply) => {
    const mark = markOf(game, ply);
    const lead = game.analysis?.leads[ply + 1] ?? null;
    const isExact = game.analysis?.solved[ply + 1] ?? false;
    const button = html(
      "button",
      { type: "button", tabindex: -1, class: classes({ dealt: ply < game.dealt }) },
      html("small", {}, String(ply + 1)),
      html("span", { class: `name ${MARK_NAMES[mark]}` }, moveName(game, ply) + mark),
      game.analysis?.turningPly === ply && icon("flag", "The turning point"),
      answered.has(ply) && icon("reply", "With a reply"),
      lead !== null && html("small", { class: "lead" }, valueLabel(game, lead, isExact)),
    );
    button.addEventListener("click", () => goTo(ply + 1));
    // A blank cell keeps each move in its own seat's column.
    return game.movers[ply] === (game.movers[ply - 1] ?? 1) ? [html("span"), button] : [button];
  });
  fill(byId("moves"), [
    game.analysis && listHeading(entry),
    ...buttons,
    html("p", {}, resultInWords(entry)),
  ]);
}

/** What the values beside the moves are. @param {Entry} entry */
function listHeading({ players: [first] }) {
  const [side] = page.sides;
  const words = page.hasMargins
    ? ["Margin after each move, for", seatDisc(0), side, first !== side && playerName(first)]
    : ["The result after each move, with best play"];
  return html("h2", {}, ...words);
}

/** @param {number} move */
export function pointAtMove(move) {
  const list = byId("moves");
  makeCurrent(list, list.querySelectorAll("button")[move - 1]);
  if (move === 0) list.scrollTop = 0;
}
