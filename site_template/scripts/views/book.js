import * as Words from "#grids/words.js";
import { whenChanged } from "#helpers.js";
import { find, findField, onSingleClick, setAttribute, setFlag, setText } from "#views/dom.js";

/** @import { Actions } from "#actions.js" */
/** @import { Snapshot } from "#store.js" */

/** A hymn's credits can run to a paragraph. All of them are printed. */
const MOST_CREDIT_WORDS = 8;

/** The open tune's name, the list of the others, whether they are safe, and a link to share. */
export class BookView {
  /** @type {HTMLSelectElement} */
  list = find("#tunes");
  /** @type {Snapshot | undefined} */
  now;
  onList = whenChanged();
  onView = whenChanged();

  /** @param {Actions} actions */
  constructor(actions) {
    this.actions = actions;
    this.list.onchange = () => actions.openSaved(this.list.value);
    find("#save").onclick = () => actions.saveGuest();
    onSingleClick(find("#new"), actions.newPhrase);
    onSingleClick(find("#delete"), actions.deleteTune);
    find("#share").onclick = () => this.share();
    this.setUpRenaming();
  }

  setUpRenaming() {
    const [button, field] = [find("#rename"), findField("#name")];
    /** @type {Snapshot["book"] | undefined} As it was when the renaming began. */
    let before;
    const finish = (/** @type {boolean} */ keep) => {
      const isWanted = keep && before?.id === this.now?.book.id && field.value !== before?.title;
      before = undefined;
      [field.hidden, this.list.hidden] = [true, false];
      if (isWanted) this.actions.rename(field.value);
    };
    button.onclick = () => {
      before = this.now?.book;
      field.value = before?.title ?? "";
      [field.hidden, this.list.hidden] = [false, true];
      field.focus();
      field.select();
    };
    field.onblur = () => finish(true);
    field.onkeydown = (event) => {
      if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
      event.preventDefault();
      finish(event.key === "Enter");
      button.focus();
    };
  }

  /** Copy a link, and show it too, since a browser may refuse the clipboard. */
  async share() {
    const { actions } = this;
    const [fragment, field] = [await actions.makeLink(), findField("#link")];
    field.hidden = !fragment;
    if (!fragment) {
      return actions.notify(
        "share",
        "This tune is too long for a link. Download it, and send the file.",
      );
    }
    field.value = `${location.href.split("#")[0]}#${fragment}`;
    field.select();
    const isCopied = await navigator.clipboard?.writeText(field.value).then(
      () => true,
      () => false,
    );
    const isLocal =
      location.protocol === "file:" || ["localhost", "127.0.0.1"].includes(location.hostname);
    const sentences = [
      isCopied ? "The link has been copied." : "The link is ready to copy, beside the button.",
      isLocal &&
        "It works only on this computer, since the site is here. To share the tune, download it, or publish the site.",
      this.now?.tune.file && "It has the title, notes and chords, and no words or other parts.",
    ];
    actions.notify("share", sentences.filter(Boolean).join(" "));
  }

  /** @param {Snapshot} now */
  render(now) {
    const { book, tune, state } = (this.now = now);
    if (state.moving) return;
    setText(find("h1 bdi"), book.title);
    const credit = tune.composer.split(" ");
    const isLong = credit.length > MOST_CREDIT_WORDS;
    setText(find("#composer"), credit.slice(0, MOST_CREDIT_WORDS).join(" ") + (isLong ? "…" : ""));
    setAttribute(find("#composer"), "title", tune.composer);
    setText(find("title"), `${book.title} · Latent Pads`);
    setText(find("#book-status"), status(book));
    setFlag(find("#save"), "hidden", !book.isGuest);
    setFlag(find("#delete"), "disabled", !book.isSaved && !book.isGuest);
    // A link that is on show would no longer be to what the page shows.
    const { view, bar, at, model, maps, linked, fixed } = state;
    this.onView(
      [tune, view, bar, at, model, maps, linked, fixed],
      () => (find("#link").hidden = true),
    );

    const labels = book.listed.map(({ name, tune, isGuest, isSaved }) => {
      const source = isGuest ? ", from a link" : ", as built";
      return `${name} (${Words.size(tune)}${isSaved ? "" : source})`;
    });
    this.onList([book.id, ...book.listed.map(({ id }) => id), ...labels], () => {
      this.list.replaceChildren(...book.listed.map(({ id }, at) => new Option(labels[at], id)));
      this.list.value = book.id;
    });
  }
}

/**
 * Sentences on whether the open tune is safe.
 * @param {Snapshot["book"]} book
 */
function status({ isGuest, isSaved, wasRefused, isLasting, unreadable }) {
  const mayBeCleared = isSaved && !wasRefused && !isLasting;
  const sentences = [
    isGuest && "This came with the link. Your own tunes are untouched.",
    wasRefused && "This browser would not save the tune. To keep it, download it or copy its link.",
    mayBeCleared && "Saved, but this browser may clear it. Download a copy.",
    unreadable && "Something saved in this browser could not be read, and has been left alone.",
  ];
  return sentences.filter(Boolean).join(" ");
}
