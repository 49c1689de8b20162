/* global Shelf, State, find, findAll */
/* exported NoticesView */

/** The introduction, and what the visitor is told about a link or the saved phrase. */
class NoticesView {
  constructor(app) {
    this.notices = findAll("[data-notice]:not([data-notice=failure])");
    this.stage = find(".stage");
    this.setUpIntroduction();

    const actions = {
      dismiss: () => app.report({ damagedLink: false, linkedBar: null }),
      keepLinkedBar() {
        app.set(State.kept(app.state, app.problems.linkedBar));
        app.report({ linkedBar: null });
      },
      showSaved: () => app.set(app.saved.read()),
      saveShown() {
        app.saved.write(app.state);
        app.commit();
      },
      reload: () => location.reload(),
    };
    for (const button of findAll("[data-action]")) button.onclick = actions[button.dataset.action];
  }

  setUpIntroduction() {
    const [introduction, toggle] = [find("#introduction"), find("#explain")];
    const show = (shown) => {
      introduction.hidden = !shown;
      toggle.ariaExpanded = shown;
    };
    show(!Shelf.get("introduced"));
    Shelf.set("introduced", "1");
    toggle.onclick = () => show(introduction.hidden);
    find("button", introduction).onclick = () => {
      show(false);
      toggle.focus();
    };
  }

  render({ problems }) {
    if (problems === this.problems) return;
    this.problems = problems;
    this.stage.inert = false;
    const shown = { ...problems, [problems.unsaved]: true };
    for (const notice of this.notices) notice.hidden = !shown[notice.dataset.notice];
  }

  static showFailure() {
    find("[data-notice=failure]").hidden = false;
  }
}
