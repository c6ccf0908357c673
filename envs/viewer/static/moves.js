// The list of a game's moves, a column for each seat.

import { markOf, moveName, page } from "./data.js";
import { byId, classes, fill, html, icon, makeCurrent } from "./dom.js";
import { longValue, MARK_NAMES, resultInWords } from "./words.js";

/** @type {(spot: Spot, goTo: (move: number) => void) => void} */
export function listMoves({ entry, game }, goTo) {
  const answered = new Set(game.replies.map((reply) => reply.ply));
  const buttons = game.actions.map((_, ply) => {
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
      lead !== null &&
        html(
          "small",
          { class: classes({ lead: true, estimate: !isExact }) },
          leadText(lead, isExact),
        ),
    );
    button.addEventListener("click", () => goTo(ply + 1));
    return button;
  });
  fill(byId("moves"), [
    game.firstMover === 1 && html("span"),
    ...buttons,
    html("p", {}, resultInWords(entry)),
  ]);
}

/** The first player's, as in the graph. @type {(lead: number, isExact: boolean) => string} */
function leadText(lead, isExact) {
  return page.hasMargins ? longValue(lead, isExact) : ["0–1", "½–½", "1–0"][lead + 1];
}

/** @param {number} move */
export function pointAtMove(move) {
  const list = byId("moves");
  makeCurrent(list, list.querySelectorAll("button")[move - 1]);
  if (move === 0) list.scrollTop = 0;
}
