import { whenChanged } from "#helpers.js";
import { find, findAll, findFields, setAttribute, setFlag } from "#views/dom.js";

/** @import { Actions } from "#actions.js" */
/** @import { Snapshot } from "#store.js" */

/** The switch between the two views, the parts that they share, and the tune view's menus. */
export class FrameView {
  radios = findFields("[name=view]");
  /** Each shared part, and a marker of its place in the model view. */
  parts = findAll("[data-shared]").map((node) => {
    const home = new Comment();
    node.before(home);
    return { node, home };
  });
  onView = whenChanged();

  /** @param {Actions} actions */
  constructor(actions) {
    for (const radio of this.radios) radio.onchange = () => actions.showView(radio.value);
    for (const menu of findAll(".menu")) setUpMenu(menu);
  }

  /** @param {Snapshot} now */
  respond({ state: { view } }) {
    this.onView([view], () => {
      document.body.dataset.view = view;
      for (const radio of this.radios) setFlag(radio, "checked", radio.value === view);
      for (const { node, home } of this.parts) {
        if (view === "tune") find(`[data-slot=${node.dataset.shared}]`).append(node);
        else home.after(node);
      }
    });
  }
}

/**
 * A menu's panel closes on Escape, on a press or focus elsewhere, and once a command is given.
 * @param {HTMLElement} menu
 */
function setUpMenu(menu) {
  const [button, panel] = [find("button", menu), find(".panel", menu)];
  const show = (/** @type {boolean} */ isOpen) => {
    if (!isOpen && panel.contains(document.activeElement)) button.focus();
    setFlag(panel, "hidden", !isOpen);
    setAttribute(button, "aria-expanded", isOpen);
    if (!isOpen) return;
    panel.style.translate = "";
    const { left, right } = panel.getBoundingClientRect();
    const room = document.documentElement.clientWidth - 8;
    panel.style.translate = `${Math.max(8 - left, Math.min(room - right, 0))}px`;
    panel.scrollIntoView({ block: "nearest" });
  };
  button.onclick = () => show(Boolean(panel.hidden));
  menu.addEventListener("keydown", ({ key }) => key === "Escape" && show(false));
  for (const type of ["pointerdown", "focusin"]) {
    addEventListener(type, ({ target }) => {
      if (!panel.hidden && !(target instanceof Node && menu.contains(target))) show(false);
    });
  }
  const closeOnCommand = (/** @type {Event} */ { target }) =>
    target instanceof Element && target.closest("button:not(#rename, #share)") && show(false);
  panel.addEventListener("click", closeOnCommand, { capture: true });
}
