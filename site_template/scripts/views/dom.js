import * as Bars from "#music/bars.js";
import * as Codes from "#music/codes.js";

/** @import { Site } from "#site.js" */
/** @import { Roll } from "#views/roll.js" */

/**
 * An element that the page is known to have.
 * @type {<T extends Element = HTMLElement>(selector: string, root?: ParentNode) => T}
 */
export const find = (selector, root = document) =>
  /** @type {any} */ (root.querySelector(selector));

/** @type {<T extends Element = HTMLElement>(selector: string, root?: ParentNode) => T[]} */
export const findAll = (selector, root = document) =>
  /** @type {any} */ ([...root.querySelectorAll(selector)]);

/** @type {(selector: string, root?: ParentNode) => HTMLInputElement} A field or a button. */
export const findField = find;

/** @type {(selector: string, root?: ParentNode) => HTMLInputElement[]} */
export const findFields = findAll;

/** @type {<K extends keyof HTMLElementTagNameMap>(tag: K, properties?: Partial<HTMLElementTagNameMap[K]>) => HTMLElementTagNameMap[K]} */
export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** @param {string} selector */
export function fromTemplate(selector) {
  const { content } = /** @type {HTMLTemplateElement} */ (find(selector));
  return /** @type {HTMLElement} */ (content.children[0].cloneNode(true));
}

/** @param {number} fraction */
export const percent = (fraction) => `${(fraction * 100).toFixed(3)}%`;

/**
 * Set text only if it differs. The same text would cost a layout, and be read aloud again.
 * @param {HTMLElement} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * @param {HTMLElement} node
 * @param {string} name
 * @param {string | number | boolean} value
 */
export function setAttribute(node, name, value) {
  if (node.getAttribute(name) !== String(value)) node.setAttribute(name, String(value));
}

/**
 * @param {HTMLElement} node
 * @param {"hidden" | "disabled" | "checked" | "inert"} name
 * @param {unknown} value
 */
export function setFlag(node, name, value) {
  if (Reflect.get(node, name) !== Boolean(value)) Reflect.set(node, name, Boolean(value));
}

/**
 * Call `act` on a click, but not on the second of a double click.
 * @param {HTMLElement} node
 * @param {() => unknown} act
 */
export function onSingleClick(node, act) {
  node.onclick = (event) => event.detail > 1 || act();
}

/**
 * Whether a key was pressed in a field that takes text.
 * @param {Event} event
 */
export const isTyping = ({ target }) =>
  target instanceof Element &&
  target.matches("textarea, input:is([type=text], [type=number], [type=search], :not([type]))");

/**
 * Say in the DOM what a roll's canvas shows.
 * @param {Roll} roll
 * @param {Site} site
 */
export function describeRoll(roll, site) {
  if (!roll.view) return;
  const [{ bar }, { node }] = [roll.view, roll.canvas];
  const names = bar.notes.map((note) => Bars.pitchName(note, bar.key, site));
  setAttribute(node, "aria-label", `Piano roll: ${names.join(", ") || "silence"}`);
  setAttribute(node, "data-bar", Codes.write(bar));
}
