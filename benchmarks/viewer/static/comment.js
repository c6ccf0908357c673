// What is said of one move: the verdict, the other choices, and a language model's reply.

import { allAreBest, choicesAt, markOf, moveName, page, sideOf } from "./data.js";
import { byId, classes, fill, html, icon, playerName, seatDisc } from "./dom.js";
import {
  amount,
  MARK_NAMES,
  resultInWords,
  shortValue,
  valueInWords,
  valueLabel,
} from "./words.js";

const FORFEITS = {
  illegal: "This move is illegal.",
  resigns: "It resigns.",
  unread: "Its reply names no single move.",
};

/** @param {Spot} spot */
export function drawComment({ entry, game, move }) {
  // A grade's mistake is spoken of both before and after it is played.
  const ply = page.subject === "mistake" ? 0 : move - 1;
  const isOver = move === entry.length && page.subject === "game";
  fill(byId("comment"), [
    ...(ply < 0 ? introduction(entry) : aboutMove(entry, game, ply)),
    isOver && html("p", { class: "outcome" }, `${resultInWords(entry)}.`),
    ...game.replies.filter((reply) => reply.ply === ply).map(quote),
    (ply < 0 || page.subject === "mistake") && game.start !== null && setUp(game.start),
  ]);
  byId("comment").scrollTop = 0;
}

/** @param {Entry} entry */
function introduction(entry) {
  return [
    html("h2", {}, "The start"),
    entry.length > 0 && html("p", { class: "faint" }, "Step through the game with ← and →."),
  ];
}

/** @param {string} position */
function setUp(position) {
  const caption = html("figcaption", {}, "The position, as the commands read it");
  return html("figure", {}, caption, html("code", {}, position));
}

/** @type {(entry: Entry, game: Game, ply: number) => (HTMLElement | false)[]} */
function aboutMove(entry, game, ply) {
  const [seat, mark] = [game.movers[ply], markOf(game, ply)];
  const forfeit = ply === entry.length - 1 && game.forfeit;
  const valued = choicesAt(game, ply).filter((choice) => choice.value !== null);
  const sentences = [
    ply < game.dealt && "This opening move was dealt: neither player chose it.",
    forfeit && FORFEITS[forfeit],
    !forfeit && game.legal[ply].length === 1 && "There was no other move.",
    ...verdict(game, ply),
    game.analysis?.remark,
  ].filter(Boolean);
  return [
    html(
      "h2",
      {},
      seatDisc(seat),
      heading(game, ply),
      mark && html("b", { class: `tag ${MARK_NAMES[mark]}` }, `${mark} ${MARK_NAMES[mark]}`),
      game.analysis?.turningPly === ply && icon("flag", "The turning point"),
      playerName(entry.players[seat]),
    ),
    sentences.length > 0 && html("p", {}, sentences.join(" ")),
    valued.length > 1 && html("div", { class: "choices" }, ...choiceChips(game, ply, valued)),
  ];
}

/** @type {(game: Game, ply: number) => string} */
function heading(game, ply) {
  const words = game.scene.movesInWords[ply];
  if (page.subject === "game") return `Move ${ply + 1}: ${words || moveName(game, ply)}`;
  return words ? `It ${words}` : `Played ${moveName(game, ply)}`;
}

/** @type {(game: Game, ply: number) => (string | false)[]} */
function verdict(game, ply) {
  const { analysis } = game;
  if (!analysis || ply < game.dealt || ply >= analysis.losses.length) return [];
  const [lost, isExact] = [analysis.losses[ply], analysis.exact[ply]];
  if (lost === null) return ["This move was not judged."];
  const [before, after] = [ply, ply + 1].map((n) => analysis.leads[n] ?? 0);
  const outcome = valueInWords(game, after, analysis.solved[ply + 1]);
  if (lost === 0) {
    const hadChoice = game.legal[ply].length > 1;
    if (hadChoice && allAreBest(game, ply)) return [`Every move here leads to ${outcome}.`];
    return [
      hadChoice && (isExact ? "A best move." : "No better move was found."),
      `It leads to ${outcome}.`,
    ];
  }
  const better = analysis.bestActions[ply].map((action) => page.actionNames[action]);
  const change = `from ${shortValue(before)} to ${shortValue(after)}`;
  return [
    analysis.turningPly === ply && "The turning point.",
    page.hasMargins
      ? `It loses ${amount(lost, isExact)}: ${page.sides[analysis.side]}’s margin goes ${change}.`
      : `It turns ${valueInWords(game, before, isExact)} into ${outcome}.`,
    `Better was ${better.join(" or ")}.`,
  ];
}

/** The best first. @type {(game: Game, ply: number, choices: Choice[]) => HTMLElement[]} */
export function choiceChips(game, ply, choices) {
  const sign = game.movers[ply] === sideOf(game) ? 1 : -1;
  const gain = (/** @type {Choice} */ { value }) => (value === null ? -1e9 : sign * value);
  return choices
    .toSorted((one, other) => gain(other) - gain(one))
    .map(({ name, value, isExact, isBest, isPlayed }) =>
      html(
        "span",
        { class: classes({ chip: true, best: isBest, played: isPlayed && value !== null }) },
        html("b", {}, `${isBest ? "★ " : ""}${name}`),
        value !== null && " ",
        value !== null && valueLabel(game, value, isExact),
      ),
    );
}

/** @type {(reply: Reply, index: number, all: Reply[]) => HTMLElement} */
function quote({ text, verdict, replaced, reasoning, refusal }, index, all) {
  const facts = [
    all.length > 1 ? `Reply ${index + 1} of ${all.length}` : "Its reply",
    verdict === "illegal" && "names an illegal move",
    verdict === "unread" && (refusal ? "is a refusal" : "names no single move"),
  ];
  const caption =
    facts.filter(Boolean).join(" ") + (replaced ? ", so a random one was played" : "");
  const said = [text, refusal].filter(Boolean).join("\n\n");
  const thought = html("blockquote", { dir: "auto" }, reasoning);
  return html(
    "figure",
    {},
    html("figcaption", {}, caption),
    reasoning !== "" && html("details", {}, html("summary", {}, "Its reasoning"), thought),
    html("blockquote", { dir: "auto" }, said || html("i", {}, "It said nothing.")),
  );
}
