import { texts } from "#browser/shelf.js";
import { whenChanged } from "#helpers.js";
import { element, find, fromTemplate, setAttribute, setFlag, setText } from "#views/dom.js";

/** @import { Actions } from "#actions.js" */
/** @import { Notice } from "#state.js" */
/** @import { Snapshot } from "#store.js" */

/** What the visitor is told: notices at the top of the page, and the outcome of the last take. */
export class NoticesView {
  /** @type {Map<Notice, HTMLElement>} */
  shown = new Map();
  onOutcome = whenChanged();

  /** @param {Actions} actions */
  constructor(actions) {
    this.actions = actions;
    find("#outcome > button").onclick = () => actions.dismissOutcome();
  }

  /** @param {Snapshot} now */
  render({ state, outcome }) {
    for (const [notice, node] of this.shown) {
      if (Object.values(state.notices).includes(notice)) continue;
      node.remove();
      this.shown.delete(notice);
    }
    for (const [name, notice] of Object.entries(state.notices)) {
      if (this.shown.has(notice)) continue;
      const node = find("#notices").appendChild(fromTemplate("#notice"));
      node.dataset.notice = name;
      const offers = { ...notice.offers, Dismiss() {} };
      fill(node, { ...notice, offers }, () => this.actions.dismiss(name));
      this.shown.set(notice, node);
    }

    this.onOutcome([outcome], () => {
      find("#outcome").classList.toggle("empty", !outcome);
      setFlag(find("#outcome > button"), "hidden", !outcome);
      fill(find("#outcome"), outcome ?? { text: "" }, this.actions.dismissOutcome);
    });
  }
}

/**
 * Put a notice's text and buttons in an element. Each button closes the notice before it acts.
 * @type {(node: HTMLElement, notice: Notice, close: () => void) => void}
 */
function fill(node, { text, offers = {} }, close) {
  const buttons = Object.entries(offers).map(([textContent, act]) => {
    const onclick = () => {
      close();
      act();
    };
    return element("button", { type: "button", textContent, onclick });
  });
  setText(find("p", node), text);
  find("span", node).replaceChildren(...buttons);
}

const isIntroduced = () => texts.all().has("introduced");

/** The opening sentence stays until it is dismissed. "What is this?" brings it back with more. */
export function setUpIntroduction() {
  const [introduction, more, toggle] = [find("#introduction"), find("#more"), find("#explain")];
  /** @type {(shown: boolean, expanded: boolean) => void} */
  const show = (shown, expanded) => {
    [introduction.hidden, more.hidden] = [!shown, !expanded];
    setAttribute(toggle, "aria-expanded", expanded);
  };
  show(!isIntroduced(), false);
  toggle.onclick = () => show(Boolean(more.hidden) || !isIntroduced(), Boolean(more.hidden));
  find("button", introduction).onclick = () => {
    texts.set("introduced", "1");
    show(false, false);
    toggle.focus();
  };
}
