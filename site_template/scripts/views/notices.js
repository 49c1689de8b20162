/* global Shelf, element, find, fromTemplate, setText */
/* exported Notices, setUpIntroduction */

/** What the visitor is told about a link, or a file that did not load. Each can be dismissed. */
class Notices {
  constructor() {
    this.root = find("#notices");
    this.shown = new Map();
  }

  /** `actions` is `{label: callback}`. A notice of the same name is replaced. */
  show(name, text, actions = {}) {
    if (!this.shown.has(name)) this.shown.set(name, this.root.appendChild(fromTemplate("#notice")));
    const notice = this.shown.get(name);
    const button = ([textContent, action]) => {
      const onclick = () => (this.hide(name), action?.());
      return element("button", { type: "button", textContent, onclick });
    };
    notice.dataset.notice = name;
    setText(find("p", notice), text);
    find("span", notice).replaceChildren(
      ...Object.entries({ ...actions, Dismiss: null }).map(button),
    );
  }

  hide(name) {
    this.shown.get(name)?.remove();
    this.shown.delete(name);
  }
}

/** The opening sentence stays until it is dismissed. "What is this?" brings it back with more. */
function setUpIntroduction() {
  const [introduction, more, toggle] = [find("#introduction"), find("#more"), find("#explain")];
  const show = (shown, expanded) => {
    [introduction.hidden, more.hidden, toggle.ariaExpanded] = [!shown, !expanded, expanded];
  };
  show(!Shelf.get("introduced"), false);
  toggle.onclick = () => show(more.hidden || !Shelf.get("introduced"), more.hidden);
  find("button", introduction).onclick = () => {
    Shelf.set("introduced", "1");
    show(false, false);
    toggle.focus();
  };
}
