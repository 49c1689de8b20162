import { whenChanged } from "#helpers.js";
import { element, find, findAll, findField, isTyping, setFlag, setText } from "#views/dom.js";

/** @import { OwnFile } from "#document/tune.js" */
/** @import { Snapshot } from "#store.js" */
/** @import { StudioActions } from "#studio/actions.js" */
/** @import { Python } from "#studio/python.js" */

/** Opening a file, pasted ABC or an empty sheet, and correcting how a file was read. */
export class OpeningView {
  /** @type {HTMLFormElement} */
  form = find("#reading");
  /** @type {(HTMLSelectElement | HTMLInputElement)[]} */
  fields = findAll("[name]", this.form);
  /** @type {HTMLSelectElement} */
  bookTune = find("#book-tune");
  /** @type {Element | null} The field that holds text which has not been sent yet. */
  typing = null;
  onFile = whenChanged();

  /**
   * @param {StudioActions} actions
   * @param {Python} python Is loaded while the visitor finds a file or fills in a dialog.
   */
  constructor(actions, python) {
    this.actions = actions;
    this.python = python;
    this.bookTune.onchange = () => actions.openFromBook(this.bookTune.value);
    this.form.onsubmit = (event) => event.preventDefault();
    this.form.oninput = ({ target }) => (this.typing = /** @type {Element} */ (target));
    this.form.onchange = () => {
      this.typing = null;
      const given = this.fields.filter(
        ({ value, dataset }) => value.trim() && value !== dataset.found,
      );
      actions.correct(Object.fromEntries(given.map(({ name, value }) => [name, value.trim()])));
    };
    this.listenForFiles();
    this.listenToDialogs();
  }

  listenForFiles() {
    const chooser = findField("#open-file");
    chooser.onclick = () => this.python.prepare();
    chooser.onchange = () => {
      const [file] = chooser.files ?? [];
      if (file) this.actions.openFile(file).then(() => (chooser.value = ""));
    };

    const hasFiles = (/** @type {DragEvent} */ event) =>
      event.dataTransfer?.types.includes("Files");
    const hover = (/** @type {boolean} */ on) => document.body.classList.toggle("dropping", on);
    addEventListener("dragover", (event) => {
      if (!hasFiles(event)) return;
      event.preventDefault();
      hover(true);
    });
    addEventListener("dragleave", (event) => event.relatedTarget || hover(false));
    addEventListener("drop", async (event) => {
      if (!hasFiles(event)) return;
      event.preventDefault();
      hover(false);
      for (const file of [...(event.dataTransfer?.files ?? [])]) await this.actions.openFile(file);
    });
  }

  listenToDialogs() {
    const openText = (/** @type {string} */ text) =>
      text && this.actions.openFile(new File([text], "pasted.abc"));
    this.setUpDialog("#paste", "#pasting", () => openText(findField("#pasting textarea").value));
    this.setUpDialog("#new-sheet", "#starting", (form) =>
      this.actions.newSheet(Object.fromEntries(new FormData(form))),
    );
    addEventListener("paste", (event) => {
      const text = event.clipboardData?.getData("text") ?? "";
      if (!isTyping(event) && /^\s*K:/m.test(text)) openText(text);
    });
  }

  /** @type {(opener: string, selector: string, submit: (form: HTMLFormElement) => unknown) => void} */
  setUpDialog(opener, selector, submit) {
    /** @type {[HTMLDialogElement, HTMLFormElement]} */
    const [dialog, form] = [find(selector), find(`${selector} form`)];
    find(opener).onclick = () => {
      this.python.prepare();
      dialog.showModal();
    };
    find("[data-closes]", dialog).onclick = () => dialog.close();
    form.onsubmit = () => void submit(form);
  }

  /** The form always shows the open tune, so a refused value goes. @param {Snapshot} now */
  render({ tune, book, state }) {
    const isReading = state.busy.includes("open");
    this.onFile([book.id, tune.file, tune.remarks, isReading], () => {
      if (isReading) return;
      const { file, remarks } = tune;
      setFlag(find("#reading-menu"), "hidden", !file && remarks.length === 0);
      find("#reading-menu").classList.toggle("remarked", remarks.length > 0);
      setFlag(this.form, "hidden", !file);
      setText(find("legend bdi", this.form), file?.name ?? "");
      fillMenu(this.bookTune, this.bookTune, file, "tune");
      for (const field of this.fields) {
        if (field instanceof HTMLSelectElement) {
          fillMenu(field, /** @type {HTMLElement} */ (field.parentElement), file, field.name);
        } else {
          // An empty field leaves the matter to the reader, and shows what that found.
          field.placeholder = String(file?.choices?.[field.name]?.found ?? "");
          if (field !== this.typing) field.value = file?.options[field.name] ?? "";
        }
      }
    });
  }
}

/**
 * List a file's tunes or tracks. `holder` is hidden if there is no choice.
 * @type {(menu: HTMLSelectElement, holder: HTMLElement, file: OwnFile | null, name: string) => void}
 */
function fillMenu(menu, holder, file, name) {
  const { found = "", list = [] } = file?.choices?.[name] ?? {};
  menu.replaceChildren(...list.map((text, at) => element("option", { text, value: `${at + 1}` })));
  menu.value = String(file?.options[name] ?? found);
  menu.dataset.found = file?.options[name] ? "" : String(found);
  setFlag(holder, "hidden", list.length < 2);
}
