/* global Bars, Spelling */
/* exported find, findAll, element, fromTemplate, percent, setText, setAttribute, setFlag,
   whenChanged, describeRoll */

const find = (selector, root = document) => root.querySelector(selector);

const findAll = (selector, root = document) => [...root.querySelectorAll(selector)];

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

const fromTemplate = (selector) => find(selector).content.firstElementChild.cloneNode(true);

const percent = (fraction) => `${(fraction * 100).toFixed(3)}%`;

// Writing the same text again would still cost a layout, and make a screen reader repeat it.
function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function setAttribute(node, name, value) {
  if (node.getAttribute(name) !== String(value)) node.setAttribute(name, value);
}

/** For a property such as `hidden` or `checked`. */
function setFlag(node, name, value) {
  if (node[name] !== Boolean(value)) node[name] = Boolean(value);
}

/** Returns a function `(keys, draw)` that calls `draw` only when the keys are not the last ones. */
function whenChanged() {
  let last;
  return (keys, draw) => {
    if (keys.length === last?.length && keys.every((key, index) => key === last[index])) return;
    last = keys;
    draw();
  };
}

/** Say in the DOM what a roll's canvas shows. */
function describeRoll({ canvas: { node }, view: { bar } }) {
  setAttribute(node, "aria-label", `Piano roll: ${Bars.melody(bar)}`);
  setAttribute(node, "data-bar", Spelling.write(bar));
}
