/* exported find, findAll, element, fromTemplate, percent, setText, setAttribute, whenChanged */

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

/** Returns a function `(key, draw)` that calls `draw` only when the key is not the last one. */
function whenChanged() {
  let last;
  return (key, draw) => {
    if (key === last) return;
    last = key;
    draw();
  };
}
