// What is said of one move: the verdict, the other choices, and a language model's reply.

import { allAreBest, choicesAt, markOf, moveName, moverOf, page } from "./data.js";
import { byId, classes, fill, html, icon, playerName, seatDisc } from "./dom.js";
import { amount, longValue, MARK_NAMES, resultInWords, shortValue } from "./words.js";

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
  const [seat, mark] = [moverOf(game, ply), markOf(game, ply)];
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
      `${page.subject === "game" ? `Move ${ply + 1}: ` : "Played "}${moveName(game, ply)}`,
      mark && html("b", { class: `tag ${MARK_NAMES[mark]}` }, `${mark} ${MARK_NAMES[mark]}`),
      game.analysis?.turningPly === ply && icon("flag", "The turning point"),
      playerName(entry.players[seat]),
    ),
    sentences.length > 0 && html("p", {}, sentences.join(" ")),
    valued.length > 1 && html("div", { class: "choices" }, ...choiceChips(game, ply, valued)),
  ];
}

/** @type {(game: Game, ply: number) => (string | false)[]} */
function verdict(game, ply) {
  const { analysis } = game;
  const [best, lost] = [analysis?.best[ply] ?? null, analysis?.losses[ply] ?? null];
  if (!analysis || ply < game.dealt || ply >= analysis.best.length) return [];
  if (best === null || lost === null) return ["This move was not judged."];
  const isExact = analysis.exact[ply];
  const [before, after] = [best, best - lost].map((value) => longValue(value, isExact));
  if (lost === 0) {
    const hadChoice = game.legal[ply].length > 1;
    const worth = page.hasMargins
      ? `is worth ${isExact ? "" : "about "}${before}.`
      : `leads to a ${before}.`;
    if (hadChoice && allAreBest(game, ply)) return [`Every move here ${worth}`];
    return [hadChoice && (isExact ? "A best move." : "The best move found."), `It ${worth}`];
  }
  const better = analysis.bestActions[ply].map((action) => page.actionNames[action]);
  return [
    analysis.turningPly === ply && "The turning point.",
    page.hasMargins
      ? `It loses ${amount(lost, isExact)}, from ${before} to ${after}.`
      : `It turns a ${before} into a ${after}.`,
    `Better was ${better.join(" or ")}.`,
  ];
}

/** The best first. @type {(game: Game, ply: number, choices: Choice[]) => HTMLElement[]} */
export function choiceChips(game, ply, choices) {
  const estimate = !game.analysis?.exact[ply];
  return choices
    .toSorted((one, other) => (other.value ?? -1e9) - (one.value ?? -1e9))
    .map(({ name, value, isBest, isPlayed }) =>
      html(
        "span",
        { class: classes({ chip: true, best: isBest, played: isPlayed && value !== null }) },
        html("b", {}, `${isBest ? "★ " : ""}${name}`),
        value !== null && html("span", { class: classes({ estimate }) }, ` ${shortValue(value)}`),
      ),
    );
}

/** @type {(reply: Reply, index: number, all: Reply[]) => HTMLElement} */
function quote({ text, verdict, replaced }, index, all) {
  const facts = [
    all.length > 1 ? `Reply ${index + 1} of ${all.length}` : "Its reply",
    verdict === "illegal" && "names an illegal move",
    verdict === "unread" && "names no single move",
  ];
  const caption =
    facts.filter(Boolean).join(" ") + (replaced ? ", so a random one was played" : "");
  return html(
    "figure",
    {},
    html("figcaption", {}, caption),
    html("blockquote", { dir: "auto" }, text || html("i", {}, "It said nothing.")),
  );
}
