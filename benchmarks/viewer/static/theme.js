// Light or dark: as the system is, until the reader chooses.

import { byId } from "./dom.js";

const THEME_KEY = "sparring-theme";

/** A notebook's frame has no storage, and raises at the mere mention of it. */
function storage() {
  try {
    return localStorage;
  } catch {
    return null;
  }
}

export function setUpTheme() {
  const { style } = document.documentElement;
  style.colorScheme = storage()?.getItem(THEME_KEY) ?? "";
  byId("theme").addEventListener("click", () => {
    const isDark = style.colorScheme
      ? style.colorScheme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = isDark ? "light" : "dark";
    storage()?.setItem(THEME_KEY, style.colorScheme);
  });
}
