// A board of cells, as SVG: its pieces, the last move, the legal moves and their values.

import { choicesAt, markOf, page, winnerAt } from "./data.js";
import { classes, svg } from "./dom.js";
import { MARK_NAMES, shortValue } from "./words.js";

const CELL = 100;
const RADIUS = 41;
const MOST_ZOOM = 1.3; // In pixels for a unit, so that a small board is not huge.
/** @type {Record<string, string | undefined>} */
const OWNERS = { x: "0", o: "1", "*": "neither" };

/** @type {(spot: Spot, isStep: boolean) => SVGElement} */
export function drawGrid({ game, move }, isStep) {
  const { frames, columns, columnNames, rowNames, numberedFrom } = game.scene;
  const frame = frames[move];
  const rows = Math.ceil(frame.length / columns);
  const isNumbered = numberedFrom.length > 0;
  // A numbered board may have scrolled since the position before.
  const scrolled = isNumbered && move ? numberedFrom[move] - numberedFrom[move - 1] : 0;
  const lastCell = move ? game.playedCells[move - 1] - scrolled : -1;
  const isForfeit = game.forfeit !== null && move === game.actions.length;

  const cells = [...frame].map((content, cell) => {
    const owner = OWNERS[content];
    const before = move ? OWNERS[frames[move - 1][cell + scrolled]] : undefined;
    const isFlipped = owner && before && owner !== before;
    const isLast = cell === lastCell;
    return svg(
      "g",
      {
        class: classes({ cell: true, last: isLast, flipped: isFlipped }),
        transform: centre(cell, columns),
        "data-owner": owner ?? false,
      },
      square(CELL, { class: "square" }),
      owner && svg("circle", { class: "shadow", r: RADIUS, cy: 3 }),
      owner && svg("circle", { class: "piece", r: RADIUS }),
      isLast && isForfeit && svg("path", { class: "cross", d: "M-20-20L20 20M20-20L-20 20" }),
      isNumbered && svg("text", { class: "number" }, String(numberedFrom[move] + cell)),
      isNumbered && isLast && svg("circle", { class: "ring", r: RADIUS }),
      !isNumbered && owner && (isLast || isFlipped) && dot(isLast ? 11 : 5.5),
    );
  });

  // After a mistake: its mark, and where the better moves were.
  const mark = markOf(game, move - 1);
  const isOnBoard = (/** @type {number} */ cell) => cell >= 0 && cell < frame.length;
  const better = (mark ? choicesAt(game, move - 1) : [])
    .map((choice) => ({ ...choice, cell: choice.cell - scrolled }))
    .filter(({ isBest, cell }) => isBest && isOnBoard(cell));

  const edge = columnNames.length + rowNames.length ? 36 : 10;
  const [width, height] = [columns * CELL + 2 * edge, rows * CELL + 2 * edge];
  return svg(
    "svg",
    {
      class: classes({ grid: true, numbered: isNumbered, stepped: isStep }),
      viewBox: `${-edge} ${-edge} ${width} ${height}`,
      width: width * MOST_ZOOM,
      role: "img",
      "aria-label": `The board after move ${move}`,
    },
    ...columnNames.map((name, n) => coordinate(name, (n + 0.5) * CELL, -edge / 2)),
    ...rowNames.map((name, n) => coordinate(name, -edge / 2, (n + 0.5) * CELL)),
    ...cells,
    ...better.map((choice) => drawBetter(game, move, choice)),
    ...drawChoices(game, move, better),
    mark && isOnBoard(lastCell) && badge(mark, lastCell, columns, "made"),
  );
}

/**
 * The square of a `better` move shows that move's value, and so only a dot if it is legal now.
 * @type {(game: Game, ply: number, better: Choice[]) => SVGElement[]}
 */
function drawChoices(game, ply, better) {
  const { columns, columnNames, numberedFrom } = game.scene;
  const isUnlabelled = !columnNames.length && !numberedFrom.length;
  const choices = choicesAt(game, ply).filter((choice) => choice.cell >= 0);
  const drawn = choices.map((choice) => {
    const { name, cell, value, isBest, isPlayed } = choice;
    const parts = [
      value === null
        ? svg("circle", { class: "hint", r: numberedFrom.length ? RADIUS - 6 : 12 })
        : square(82, { class: "tile", rx: 14 }),
      ...drawValue(game, ply, choice),
      isUnlabelled && svg("text", { class: "action", y: 29 }, name),
      isBest && svg("text", { class: "star", x: -28, y: -28 }, "★"),
    ];
    const cornerDot = svg("circle", { class: "hint", cx: -32, cy: -32, r: 7 });
    return svg(
      "g",
      {
        class: classes({ choice: true, best: isBest, played: isPlayed }),
        transform: centre(cell, columns),
        "data-name": name,
        "data-mover": game.movers[ply],
      },
      ...(better.some((each) => each.cell === cell) ? [cornerDot] : parts),
    );
  });
  const mark = markOf(game, ply);
  const played = game.playedCells[ply];
  return mark && played >= 0 ? [...drawn, badge(mark, played, columns, "upcoming")] : drawn;
}

/** @type {(game: Game, ply: number, choice: Choice) => (SVGElement | false)[]} */
function drawValue(game, ply, { cell, value, isExact }) {
  if (value === null) return [];
  const [{ numberedFrom }, word] = [game.scene, !page.hasMargins];
  const hasWinner = word && value !== 0;
  return [
    numberedFrom.length > 0 && svg("text", { class: "number" }, String(numberedFrom[ply] + cell)),
    svg(
      "g",
      { class: classes({ value: true, word, estimate: !isExact }) },
      hasWinner && svg("circle", { class: `area-${winnerAt(game, value)}`, cx: -29, r: 7 }),
      svg("text", { x: hasWinner ? 9 : 0 }, shortValue(value)),
    ),
  ];
}

/**
 * What should have been played in place of the last move.
 * @type {(game: Game, ply: number, better: Choice) => SVGElement}
 */
function drawBetter(game, ply, better) {
  const isEmpty = !OWNERS[game.scene.frames[ply][better.cell]];
  return svg(
    "g",
    {
      class: "better",
      transform: centre(better.cell, game.scene.columns),
      "data-name": better.name,
    },
    square(94, { class: "outline", rx: 10 }),
    ...(isEmpty ? drawValue(game, ply, better) : []),
    svg(
      "g",
      { class: "label", "data-owner": game.movers[ply - 1] },
      svg("rect", { x: -49, y: 35, width: 98, height: 25, rx: 12.5 }),
      svg("circle", { class: "piece", cx: -35, cy: 47.5, r: 8 }),
      svg("text", { x: 9, y: 47.5 }, "better"),
    ),
  );
}

/** @type {(mark: Mark, cell: number, columns: number, when: string) => SVGElement} */
function badge(mark, cell, columns, when) {
  return svg(
    "g",
    {
      class: `badge ${when} ${MARK_NAMES[mark]}`,
      transform: `${centre(cell, columns)} translate(35 -35)`,
    },
    svg("circle", { r: 20 }),
    svg("text", {}, mark),
  );
}

/** @type {(cell: number, columns: number) => string} */
function centre(cell, columns) {
  const [column, row] = [cell % columns, Math.floor(cell / columns)];
  return `translate(${(column + 0.5) * CELL} ${(row + 0.5) * CELL})`;
}

/** @type {(side: number, attributes: Record<string, string | number>) => SVGElement} */
function square(side, attributes) {
  return svg("rect", { x: -side / 2, y: -side / 2, width: side, height: side, ...attributes });
}

/** @param {number} radius */
function dot(radius) {
  return svg("circle", { class: "dot", r: radius });
}

/** @type {(name: string, x: number, y: number) => SVGElement} */
function coordinate(name, x, y) {
  return svg("text", { class: "coordinate", x, y }, name);
}
