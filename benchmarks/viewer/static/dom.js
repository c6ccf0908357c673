// Making and finding elements. Strings only ever become text, so a name cannot become markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean>} Attributes */

const NAME_END = 7; // The most letters of a name's end that are never cut.

/**
 * @template {Element} Made
 * @param {Made} element
 * @param {Attributes} attributes Those that are false are left out.
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false) element.setAttribute(name, String(value));
  }
  fill(element, children);
  return element;
}

/** @type {(element: Element, children: Child[]) => void} */
export function fill(element, children) {
  element.replaceChildren();
  for (const child of children) if (child) element.append(child);
}

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => HTMLElement} */
export function html(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => SVGElement} */
export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {(name: string, label: string) => SVGElement} */
export function icon(name, label) {
  const attributes = { class: `icon ${name}`, role: "img", "aria-label": label };
  return svg("svg", attributes, svg("use", { href: `#icon-${name}` }));
}

/** The little disc that stands for a seat. @param {number} seat */
export function seatDisc(seat) {
  return html("i", { class: `seat seat-${seat}` });
}

/**
 * A long name loses its middle, since its start names the family and its end the member.
 * @param {string} name
 */
export function playerName(name) {
  const letters = [...new Intl.Segmenter().segment(name)].map(({ segment }) => segment);
  const end = letters.splice(-Math.min(NAME_END, Math.floor(letters.length / 3)) || letters.length);
  const parts = [letters, end].map((part) => html("span", {}, part.join("")));
  return html("bdi", { class: "name-of-player", title: name }, ...parts);
}

/** The names that are wanted, as a `class`. @param {Record<string, unknown>} wanted */
export function classes(wanted) {
  return Object.keys(wanted)
    .filter((name) => wanted[name])
    .join(" ");
}

/**
 * Make one button of a list the current one, and the list's only stop for the Tab key.
 * @type {(list: HTMLElement, button: HTMLElement | undefined) => void}
 */
export function makeCurrent(list, button) {
  for (const old of list.querySelectorAll('[tabindex="0"]')) {
    old.removeAttribute("aria-current");
    old.setAttribute("tabindex", "-1");
  }
  (button ?? list.querySelector("button"))?.setAttribute("tabindex", "0");
  if (!button) return;
  button.setAttribute("aria-current", "true");
  if (list.contains(document.activeElement)) button.focus({ preventScroll: true });
  // Not scrollIntoView, which would move the page as well, and take the board out of sight.
  const room = Math.max(0, list.clientHeight - button.offsetHeight);
  const margin = Math.min(button.offsetHeight, room / 2);
  const top = button.offsetTop;
  list.scrollTop = Math.min(Math.max(list.scrollTop, top - room + margin), top - margin);
}
