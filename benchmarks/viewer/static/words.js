// How values and results are written.

import { page, sideOf, winnerAt } from "./data.js";
import { classes, html, seatDisc } from "./dom.js";

export const MARK_NAMES = { "": "", "?": "mistake", "??": "blunder" };

/**
 * As short as it can be. In a game with no margins it needs the winner's disc beside it.
 * @param {number} value
 */
export function shortValue(value) {
  if (!page.hasMargins) return value ? "wins" : "draw";
  return ["−", "", "+"][Math.sign(value) + 1] + Math.abs(value);
}

/** For a list. @type {(game: Game, value: number, isExact: boolean) => HTMLElement} */
export function valueLabel(game, value, isExact) {
  const title = valueInWords(game, value, isExact);
  return html(
    "span",
    { class: classes({ worth: true, estimate: !isExact }), title },
    !page.hasMargins && value !== 0 && seatDisc(winnerAt(game, value)),
    shortValue(value),
  );
}

/** For a sentence. @type {(game: Game, value: number, isExact: boolean) => string} */
export function valueInWords(game, value, isExact) {
  if (!page.hasMargins) return value ? `a win for ${page.sides[winnerAt(game, value)]}` : "a draw";
  return `${isExact ? "" : "about "}${shortValue(value)} for ${page.sides[sideOf(game)]}`;
}

/** Such as "6 discs". @type {(lost: number, isExact: boolean) => string} */
export function amount(lost, isExact) {
  const unit = lost === 1 ? page.unit?.replace(/s$/, "") : page.unit;
  return `${isExact ? "" : "about "}${lost} ${unit ?? ""}`.trim();
}

/** @type {(count: number, noun: string) => string} */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Each seat's part of the result. @param {Entry} entry */
export function scores({ counts, winner, ending }) {
  if (counts && !ending) return counts.map(String);
  if (winner !== null) return winner ? ["0", "1"] : ["1", "0"];
  return ending === "unfinished" ? ["–", "–"] : ["½", "½"];
}

/** @param {Entry} entry */
export function resultInWords(entry) {
  const { players, winner, ending, counts } = entry;
  if (ending === "unfinished") return "The game is unfinished";
  const shown = winner ? scores(entry).reverse() : scores(entry);
  const how = ending || (counts ? shown.join("–") : "");
  if (winner === null) return `A draw${how && `, ${how}`}`;
  const side = players[0] === players[1] ? ` (${page.sides[winner]})` : "";
  return `${players[winner]}${side} wins ${how}`.trim();
}
