// The middle of the page: the players, the board in whichever form the game gives, and the gauge.

import { choiceChips } from "./comment.js";
import { choicesOffBoard, mustPass, page, sideOf } from "./data.js";
import { byId, classes, fill, html, playerName, svg } from "./dom.js";
import { drawGrid } from "./grid.js";
import { shortValue } from "./words.js";

const CHARACTER = { width: 0.61, height: 1.25 }; // In a font of fixed width and size 1.

/** @type {(spot: Spot, isStep: boolean) => void} */
export function drawStage(spot, isStep) {
  const { game, move } = spot;
  const { kind, frames, captions } = game.scene;
  const hasPassed =
    move > 0 && page.passAction !== null && game.actions[move - 1] === page.passAction;
  fill(byId("players"), [
    player(spot, 0),
    html("span", { class: "caption" }, captions[move], ...aboutValues(spot)),
    player(spot, 1),
  ]);
  fill(byId("board"), [
    kind === "grid" && drawGrid(spot, isStep),
    kind === "text" && drawText(frames, move),
    kind === "picture" && html("img", { src: frames[move], alt: `The board after move ${move}` }),
    hasPassed && html("p", { class: "pass" }, `${page.sides[game.movers[move - 1]]} passes`),
  ]);

  const elsewhere = choicesOffBoard(game, move);
  fill(byId("elsewhere"), elsewhere.length ? ["Legal", ...choiceChips(game, move, elsewhere)] : []);

  const lead = game.analysis?.leads[move] ?? null;
  const share = lead === null ? 0 : page.hasMargins ? Math.tanh(lead / page.clearLead / 2) : lead;
  byId("gauge").style.setProperty("--share", `${50 + 50 * share}%`);
  byId("gauge").classList.toggle("unknown", lead === null);
}

/** Whose the values on the board are, and the position's own. @param {Spot} spot */
function aboutValues({ game, move }) {
  const lead = game.analysis?.leads[move] ?? null;
  if (lead === null || !page.hasMargins) return [];
  const kind = game.analysis?.solved[move] ? "exact" : "estimated";
  return [
    html("small", {}, `Values for ${page.sides[sideOf(game)]}`),
    html("small", {}, html("b", { class: "worth" }, shortValue(lead)), `, ${kind}`),
  ];
}

/** @type {(spot: Spot, seat: number) => HTMLElement} */
function player({ entry, game, move }, seat) {
  const isOnTurn = game.legal[move].length > 0 && game.movers[move] === seat;
  const [name, side] = [entry.players[seat], page.sides[seat]];
  const hasWon = move === entry.length && entry.winner === seat && page.subject === "game";
  const status = isOnTurn ? (mustPass(game, move) ? "must pass" : "to move") : hasWon && "wins";
  const hasRoom = !status || side.length < 8;
  return html(
    "div",
    { class: classes({ player: true, active: isOnTurn || hasWon }) },
    html("span", { class: `seat seat-${seat}` }, game.counts && String(game.counts[move][seat])),
    html(
      "span",
      { class: "who" },
      playerName(name),
      html("small", {}, name !== side && hasRoom && `${side} `, status),
    ),
  );
}

/**
 * A board as a terminal shows it, scaled to fit, with what the last move changed picked out.
 * @type {(frames: string[], move: number) => SVGElement}
 */
function drawText(frames, move) {
  const [lines, before] = [move, Math.max(0, move - 1)].map((n) =>
    frames[n].split("\n").map((line) => [...line]),
  );
  const width = Math.max(16, ...lines.map((line) => line.length + 4)) * CHARACTER.width;
  const height = Math.max(width * 0.6, (lines.length + 2) * CHARACTER.height);
  const left = (width - Math.max(...lines.map((line) => line.length)) * CHARACTER.width) / 2;
  const top = (height - (lines.length - 1) * CHARACTER.height) / 2;
  const drawn = lines.map((line, row) =>
    svg(
      "text",
      { x: 100 * left, y: 100 * (top + row * CHARACTER.height) },
      ...line.map((mark, n) => (mark === before[row]?.[n] ? mark : svg("tspan", {}, mark))),
    ),
  );
  return svg("svg", { class: "typeset", viewBox: `0 0 ${100 * width} ${100 * height}` }, ...drawn);
}
