// The address, such as #game=3&move=21, which keeps the spot and the list's filters.

import { page } from "./data.js";
import { FILTERS, filter } from "./list.js";

const PAUSE_MS = 120; // Browsers refuse a flood of changes, as from a key that is held down.
let pending = 0;

/** Set the filters, and give the entry and the move. A filter that makes no sense is cleared. */
export function readAddress() {
  clearTimeout(pending);
  const given = new URLSearchParams(location.hash.slice(1));
  for (const name of FILTERS) {
    filter(name).value = given.get(name) ?? "";
    if (filter(name).selectedIndex < 0) filter(name).value = "";
  }
  const number = given.get(page.subject);
  return {
    number,
    entry: page.entries.find((entry) => String(entry.number) === number),
    move: Number.parseInt(given.get("move") ?? "", 10) || 0,
  };
}

/** @type {(entry: Entry, move: number) => void} */
export function writeAddress(entry, move) {
  if (location.protocol === "about:") return; // A notebook's frame has no address.
  const kept = new URLSearchParams({ [page.subject]: String(entry.number), move: String(move) });
  for (const name of FILTERS) if (filter(name).value) kept.set(name, filter(name).value);
  clearTimeout(pending);
  pending = setTimeout(() => history.replaceState(null, "", `#${kept}`), PAUSE_MS);
}
