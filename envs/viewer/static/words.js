// How values and results are written.

import { page } from "./data.js";

export const MARK_NAMES = { "": "", "?": "mistake", "??": "blunder" };

/** As short as it can be, for a square. @param {number} value */
export function shortValue(value) {
  if (!page.hasMargins) return ["loss", "draw", "win"][Math.sign(value) + 1];
  return signed(Math.sign(value) * Math.round(Math.abs(value)), 0);
}

/** @type {(value: number, isExact: boolean) => string} */
export function longValue(value, isExact) {
  return isExact ? shortValue(value) : signed(value, 1);
}

/** @type {(value: number, digits: number) => string} */
function signed(value, digits) {
  return ["−", "", "+"][Math.sign(value) + 1] + Math.abs(value).toFixed(digits);
}

/** Such as "6 discs". @type {(lost: number, isExact: boolean) => string} */
export function amount(lost, isExact) {
  return `${isExact ? lost : `about ${lost.toFixed(1)}`} ${page.unit ?? ""}`.trim();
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
