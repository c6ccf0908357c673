// The graph of the advantage. Estimates are dashed and pale, and exact values solid.

import { markOf, moveName, page } from "./data.js";
import { byId, fill, svg } from "./dom.js";
import { MARK_NAMES, shortValue, valueInWords } from "./words.js";

const PADDING = { left: 48, right: 12, top: 20, bottom: 20 };

/** @param {Spot} spot */
export function drawGraph({ entry, game, move }) {
  const box = byId("graph");
  const { analysis } = game;
  if (!analysis || !box.clientWidth) return;
  const { leads, solved } = analysis;
  const [top, bottom] = [PADDING.top, box.clientHeight - PADDING.bottom];
  const [left, right] = [PADDING.left, box.clientWidth - PADDING.right];
  const [above, below] = reachOf(leads);
  const x = (/** @type {number} */ n) => left + ((right - left) * n) / Math.max(1, entry.length);
  const y = (/** @type {number | null} */ lead) =>
    top + 6 + ((above - (lead ?? 0)) / (above + below)) * (bottom - top - 12);

  const stretches = stretchesOf(analysis).flatMap(({ kind, from, to }) => {
    const points = leads.slice(from, to + 1).map((lead, n) => `${x(from + n)},${y(lead)}`);
    const outline = `${x(from)},${y(0)} ${points.join(" ")} ${x(to)},${y(0)}`;
    const name = kind || (to <= game.dealt ? "dealt" : "not judged");
    const middle = (x(from) + x(to)) / 2;
    return [
      from > 0 && svg("path", { class: "border", d: `M${x(from)} ${top}V${bottom + 16}` }),
      x(to) - x(from) > 6.5 * name.length &&
        svg("text", { class: "kind", x: middle, y: bottom + 10 }, name),
      ...(kind ? [0, 1] : []).map((seat) =>
        svg("polygon", {
          class: `area area-${seat} ${kind}`,
          points: outline,
          "clip-path": `url(#half-${seat})`,
        }),
      ),
      kind && svg("polyline", { class: `line ${kind}`, points: points.join(" ") }),
    ];
  });

  const phases = page.phases.map((name, phase) => {
    const first = analysis.phases?.indexOf(phase) ?? -1;
    if (first < 0 || page.phases.length < 2) return null;
    return svg(
      "g",
      { class: "phase", transform: `translate(${x(first)} 0)` },
      svg("path", { d: `M0 5V${bottom}` }),
      svg("text", { x: 4, y: 11 }, name),
    );
  });

  const mistakes = analysis.marks.map((mark, ply) => {
    const isTurningPoint = ply === analysis.turningPly;
    const at = `translate(${x(ply + 1)} ${y(leads[ply + 1])})`;
    return (
      mark &&
      svg(
        "g",
        { class: `point ${MARK_NAMES[mark]}`, transform: at },
        isTurningPoint && svg("circle", { class: "turning", r: 9.5 }),
        mark === "?" ? svg("circle", { r: 3 }) : svg("path", { d: "M0-6L6 0L0 6L-6 0z" }),
      )
    );
  });

  const across = { x: left, width: right - left };
  const ticks = [above, -below].flatMap((lead, seat) => [
    svg("circle", { class: `side-disc area-${seat}`, cx: 12, cy: y(lead), r: 4.5 }),
    svg("text", { class: "tick", x: left - 5, y: y(lead) }, shortValue(lead)),
  ]);
  fill(box, [
    svg(
      "svg",
      { "aria-hidden": true },
      svg("clipPath", { id: "half-0" }, svg("rect", { ...across, y: top, height: y(0) - top })),
      svg("clipPath", { id: "half-1" }, svg("rect", { ...across, y: y(0), height: bottom - y(0) })),
      svg("rect", { class: "plot", ...across, y: top, height: bottom - top }),
      ...ticks,
      page.hasMargins && svg("text", { class: "tick", x: left - 5, y: 9 }, axisName()),
      svg("path", { class: "zero", d: `M${left} ${y(0)}H${right}` }),
      ...phases,
      ...stretches,
      svg("rect", { class: "frame", ...across, y: top, height: bottom - top }),
      svg("path", { class: "cursor", d: `M${x(move)} ${top}V${bottom}` }),
      ...mistakes,
    ),
  ]);

  const lead = leads[move];
  const where = move
    ? `${move}. ${moveName(game, move - 1)}${markOf(game, move - 1)}`
    : "The start";
  const value = lead === null ? "" : `: ${valueInWords(game, lead, solved[move])}`;
  box.setAttribute("aria-valuemax", String(entry.length));
  box.setAttribute("aria-valuenow", String(move));
  box.setAttribute("aria-valuetext", where + value);
}

/** Whose margin the scale is, in the little room above it. */
function axisName() {
  return `for ${page.sides[0].length > 2 ? "1st" : page.sides[0]}`;
}

/** How far the scale goes in each seat's favour. @param {(number | null)[]} leads */
function reachOf(leads) {
  const most = [1, -1].map((sign) =>
    Math.ceil(Math.max(...leads.map((lead) => sign * (lead ?? 0)))),
  );
  const least = Math.max(page.clearLead, ...most.map((each) => Math.ceil(each / 4)));
  return most.map((each) => Math.max(each, least));
}

/** Runs of moves that were valued in the same way, or not at all. @param {Analysis} analysis */
function stretchesOf({ leads, solved }) {
  /** @type {{kind: string, from: number, to: number}[]} */
  const runs = [];
  for (let from = 0; from + 1 < leads.length; from++) {
    const isKnown = leads[from] !== null && leads[from + 1] !== null;
    const kind = !isKnown ? "" : solved[from] ? "exact" : "estimated";
    const last = runs.at(-1);
    if (last?.kind === kind) last.to++;
    else runs.push({ kind, from, to: from + 1 });
  }
  return runs;
}

/** Follow a click or a drag. @param {(share: number) => void} seek From 0 to 1. */
export function onGraphPointer(seek) {
  const box = byId("graph");
  const follow = (/** @type {PointerEvent} */ event) => {
    const { left, width } = box.getBoundingClientRect();
    seek((event.clientX - left - PADDING.left) / (width - PADDING.left - PADDING.right));
  };
  box.addEventListener("pointerdown", (event) => {
    box.setPointerCapture(event.pointerId);
    if (event.pointerType === "mouse") follow(event); // A finger may mean to scroll the page.
  });
  box.addEventListener("pointermove", (event) => {
    if (box.hasPointerCapture(event.pointerId)) follow(event);
  });
  box.addEventListener("pointerup", (event) => {
    if (box.hasPointerCapture(event.pointerId)) follow(event);
  });
}
