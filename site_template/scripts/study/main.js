/** A blind study's page: the models in a drawn order, a log of what is done, and the ratings. */

import { loadData } from "#browser/data.js";
import { shelf } from "#browser/shelf.js";
import * as Words from "#grids/words.js";
import * as Codes from "#music/codes.js";
import { builtSite, start } from "#page.js";
import { letter, Log } from "#study/log.js";
import { find, findField, findFields, onSingleClick, setFlag, setText } from "#views/dom.js";
import { saveFile } from "#views/downloads.js";

/** @import { State } from "#state.js" */
/** @import { Snapshot } from "#store.js" */

/** The model, bar and cell that are on the pads, as the log has them. @param {Snapshot} now */
const place = ({ state, measure }) => ({
  model: state.model,
  bar: measure.numbers[0],
  cell: state.at?.map((level) => level + 1).join(".") ?? "input",
});

/** Logs each change of the state, whatever made it, and runs the form at the foot of the page. */
class StudyView {
  /** @type {State | undefined} */
  before;
  ratings = findFields("#study [type=radio]");
  comment = findField("#comment");

  /** @param {Log} log */
  constructor(log) {
    this.log = log;
    for (const radio of this.ratings) radio.onchange = () => this.rate(radio);
    this.comment.onchange = () => this.logComment();
    find("#study").onsubmit = (event) => event.preventDefault();
    onSingleClick(find("#download-log"), () => {
      log.add("download");
      this.save(`log-${log.participant.id}`, [log.participant.id]);
    });
    onSingleClick(find("#earlier-logs"), () => this.save("earlier-logs", log.earlier()));
    find("#next-participant").onclick = () => this.startAfresh();
    addEventListener("pagehide", () => this.logComment());
    addEventListener("beforeunload", (event) => log.isAtRisk && event.preventDefault());
    for (const type of ["storage", "pageshow"]) {
      addEventListener(type, () => (log.isOver ? reopen() : this.showAnswers()));
    }
    this.showAnswers();
  }

  /** @param {Snapshot} now */
  respond(now) {
    const [{ log, before }, { state }] = [this, now];
    this.before = state;
    if (!before) return log.add("open", place(now));
    if (state.model !== before.model) log.add("switch", place(now));
    if (state.bar !== before.bar) log.add("bar", place(now));
    else if (String(state.at) !== String(before.at)) log.add("move", place(now));
    if (state.playing === before.playing) return;
    log.add(state.playing ? "play" : "stop", { ...place(now), value: state.hear });
  }

  /** @param {Snapshot} now */
  render({ grid, reason, stale }) {
    if (!stale) setText(find("#unvaried"), grid ? "" : reason);
    setFlag(find("#unstored"), "hidden", this.log.refused.size === 0);
  }

  /** @param {HTMLInputElement} radio Its name is such as "musical-B". */
  rate({ name, value }) {
    const [quality, rated] = name.split("-");
    const model = this.log.participant.order.findIndex((_, index) => letter(index) === rated);
    this.log.add(quality, { model, value });
    this.log.remember(name, value);
    this.showAnswers();
  }

  logComment() {
    const [{ log }, { value }] = [this, this.comment];
    if (log.isOver || value === (log.answers.comment ?? "")) return;
    log.add("comment", { value });
    log.remember("comment", value);
  }

  showAnswers() {
    const { answers } = this.log;
    for (const radio of this.ratings) radio.checked = answers[radio.name] === radio.value;
    if (document.activeElement !== this.comment) this.comment.value = answers.comment ?? "";
    const unrated = new Set(this.ratings.map(({ name }) => name).filter((name) => !answers[name]));
    const status =
      unrated.size > 0
        ? `${Words.count(unrated.size, "rating")} to go.`
        : "Thank you. Now download the log, and give it to whoever runs this study.";
    setText(find("#study-status"), status);
    setFlag(find("#earlier-logs"), "hidden", this.log.earlier().length === 0);
  }

  /** @type {(name: string, ids: string[]) => void} */
  save(name, ids) {
    saveFile(name, "csv", new Blob([this.log.download(ids)]));
  }

  startAfresh() {
    if (this.log.isAtRisk) {
      return setText(find("#study-status"), "This browser cannot keep the log. Download it first.");
    }
    const question =
      "End this visit? Logs that you downloaded are removed from this browser, " +
      "so first check that their files were saved.";
    if (!confirm(question)) return;
    this.log.end();
    indexedDB.deleteDatabase(shelf.database);
    reopen();
  }
}

/** Load the page again with nothing in its address, at the top. */
function reopen() {
  history.scrollRestoration = "manual";
  history.replaceState(null, "", location.pathname + location.search);
  location.reload();
}

const site = builtSite();
const log = new Log(await loadData(String(site.study)), shelf.folder);
const { id, order } = log.participant;
for (const grids of site.grids) grids.paths = order.map((index) => grids.paths[index]);
// Each participant has a book of their own, which no other site lists.
Object.assign(shelf, { database: `latent-pads-study:${id}`, released: () => ({}) });

start(
  (store) => ({
    addActions: (base) => ({
      ...base,
      async keep() {
        await store.loader.fresh;
        const now = store.snapshot;
        log.add("keep", { ...place(now), value: Codes.write(now.output) });
        await base.keep();
      },
    }),
    views: () => [new StudyView(log)],
  }),
  site,
);
