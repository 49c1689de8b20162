import * as Tunes from "#document/tune.js";
import { Refusal } from "#helpers.js";
import { Remote } from "#workers/remote.js";

/** @import { Track, Tune } from "#document/tune.js" */
/** @import { OnProgress } from "#workers/remote.js" */

/** The functions of `generator/site/studio.py`, which runs in a worker from the first call on. */
export class Python {
  /** @param {any} live @param {OnProgress} onProgress */
  constructor(live, onProgress) {
    this.shape = live.shape;
    this.remote = new Remote(live.python, onProgress);
    this.isWanted = false;
  }

  /** Start loading, ahead of a call. That call reports any failure. */
  prepare() {
    this.isWanted = true;
    this.remote.start().catch(() => {});
  }

  /**
   * @param {string} job @param {object} details @param {{bytes: Uint8Array} | null} [file]
   * @returns {Promise<any>} The function's answer, with any file that it made as `bytes`.
   */
  async ask(job, details, file) {
    this.isWanted = true;
    const request = { job, details: { ...details, shape: this.shape }, file: file?.bytes };
    const answer = await this.remote.call("ask", request);
    if (answer.refusal) throw new Refusal(answer.refusal);
    return answer;
  }
}

/**
 * A tune as `generator/site/document.py` reads it: notes in place of ticks, and no file's bytes.
 * @param {Tune} tune @param {Track[]} [backing]
 */
export const forPython = (tune, backing = []) => ({
  ...tune,
  backing,
  file: tune.file && { name: tune.file.name, options: tune.file.options },
  bars: tune.bars.map((measure) => {
    const { numbers, lengths, start, tiedIn, chords, held, edit, variation } = measure;
    const written = Tunes.written(measure);
    return {
      ...{ numbers, lengths, start, tiedIn, chords, held },
      read: Tunes.isLoose(measure) ? written : measure.read,
      played: Tunes.isPlayed(measure),
      drawn: edit && written.notes,
      varied: variation?.notes,
    };
  }),
});
