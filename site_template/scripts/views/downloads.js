import * as Midi from "#audio/midi.js";
import * as Pieces from "#audio/piece.js";
import { Sampler } from "#audio/sampler.js";
import { wavFile } from "#audio/wav.js";
import * as Tunes from "#document/tune.js";
import { element, findAll, setAttribute, setFlag } from "#views/dom.js";

/** @import { Part } from "#audio/piece.js" */
/** @import { Page } from "#page.js" */
/** @import { Snapshot } from "#store.js" */
/** @import { Roll } from "#views/roll.js" */

/** @typedef {Uint8Array<ArrayBuffer> | Blob} Content */

/** @type {Record<string, string>} */
const MEDIA = {
  mid: "audio/midi",
  wav: "audio/wav",
  png: "image/png",
  musicxml: "application/vnd.recordare.musicxml+xml",
  abc: "text/vnd.abc",
  csv: "text/csv",
};

/** @type {(name: string, type: string, content: Content) => void} */
export function saveFile(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type: MEDIA[type] }));
  element("a", { href, download: `${name}.${type}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 600_000);
}

/**
 * Some bars as a MIDI or WAV file, with the settings of a snapshot.
 * @type {(page: Pick<Page, "library" | "backing">, now: Snapshot, parts: Part[], type: string) => Promise<Content>}
 */
export async function recorded({ library, backing }, now, parts, type) {
  const { site, book, tempo, sound, state } = now;
  const piece = Pieces.join(parts, state.accompanied ? await backing() : null);
  const settings = { title: book.title, tempo, program: sound.program };
  if (type === "mid") return Midi.write(piece, settings, site.midi);
  return wavFile(piece, tempo, await Sampler.load(library, sound.asset), site.backingGain);
}

/** The buttons that save the output or the tune. Files are made here, so they work from disk too. */
export class DownloadsView {
  buttons = findAll("[data-download=output], [data-download=phrase]");

  /**
   * @param {Page} page
   * @param {Snapshot} now
   * @param {Roll} outputRoll
   */
  constructor(page, now, outputRoll) {
    this.page = page;
    this.now = now;
    this.outputRoll = outputRoll;
    for (const button of this.buttons) {
      const { download, type = "" } = button.dataset;
      const save = () => (download === "phrase" ? this.saveTune(type) : this.saveOutput(type));
      button.onclick = () => page.actions.attempt("download", "The file could not be made.", save);
    }
  }

  /** @param {Snapshot} now */
  render(now) {
    const { tune, state, stale } = (this.now = now);
    if (state.moving) return;
    for (const button of this.buttons) {
      const isOfTune = button.dataset.download === "phrase";
      setFlag(button, "disabled", isOfTune ? !tune.bars.some(Tunes.isPlayed) : stale);
      const what = Tunes.isPhrase(tune) ? "phrase" : "tune";
      const name = `Download the ${isOfTune ? what : "output"} as ${button.textContent}`;
      setAttribute(button, "aria-label", name);
    }
  }

  /** A bar that is only being tried is not in the file. @param {string} type */
  async saveTune(type) {
    const { page, now } = this;
    const content =
      page.writeTune?.(now, type) ?? recorded(page, now, Pieces.played(now.tune), type);
    saveFile(now.book.title, type, await content);
  }

  /** @param {string} type */
  async saveOutput(type) {
    const { page, now } = this;
    const { site, state, measure } = now;
    const place = state.at?.map((level) => level + 1).join("-") ?? "input";
    const bar = measure.edit || measure.numbers.length === 0 ? "own" : `bar${measure.numbers[0]}`;
    const content =
      type === "png"
        ? this.outputRoll.picture(480, 300, 2)
        : recorded(page, now, Pieces.toHear(now, "output"), type);
    saveFile(`${site.models[state.model].name}-${bar}-${place}`, type, await content);
  }
}
