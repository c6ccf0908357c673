// The table of each player's losses and mistakes in one game.

import { page } from "./data.js";
import { byId, fill, html, playerName, seatDisc } from "./dom.js";
import { MARK_NAMES } from "./words.js";

/** @type {Mark[]} */
const COUNTED_MARKS = ["?", "??"];
// It rounds as Python does, so that these means equal those of the report.
const MEAN = new Intl.NumberFormat("en", {
  minimumFractionDigits: 2,
  maximumFractionDigits: 2,
  roundingMode: "halfEven",
});

/** @param {Spot} spot */
export function drawLosses({ entry, game }) {
  const { analysis } = game;
  if (!analysis) return;
  const { phases, marks } = analysis;
  const names = phases ? page.phases : [];
  const rows = entry.players.map((name, seat) => {
    const own = [...marks.keys()].filter((ply) => game.movers[ply] === seat);
    const byPhase = names.map((_, phase) => own.filter((ply) => phases?.[ply] === phase));
    return html(
      "tr",
      {},
      html("th", { scope: "row" }, seatDisc(seat), playerName(name)),
      ...byPhase.map((plies) => html("td", {}, meanLoss(analysis, plies))),
      ...COUNTED_MARKS.map((mark) =>
        html("td", {}, String(own.filter((ply) => marks[ply] === mark).length)),
      ),
    );
  });
  const head = html(
    "tr",
    {},
    html("td"),
    ...names.map((name) => html("th", { scope: "col" }, names.length > 1 ? name : "mean")),
    ...COUNTED_MARKS.map((mark) =>
      html("th", { scope: "col", class: MARK_NAMES[mark], title: `${MARK_NAMES[mark]}s` }, mark),
    ),
  );
  const lost = page.unit ? `${page.unit} lost` : "loss";
  const caption = html("caption", {}, phases ? `This game: ${lost} per move` : "This game");
  fill(byId("losses"), [html("table", {}, caption, head, ...rows)]);
}

/** @type {(analysis: Analysis, plies: number[]) => string} */
function meanLoss({ losses, exact }, plies) {
  if (!plies.length) return "–";
  const total = plies.reduce((sum, ply) => sum + (losses[ply] ?? 0), 0);
  return `${plies.every((ply) => exact[ply]) ? "" : "~"}${MEAN.format(total / plies.length)}`;
}
