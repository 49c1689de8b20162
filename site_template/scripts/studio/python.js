import * as Tunes from "#document/tune.js";
import { Refusal } from "#helpers.js";
import { Remote } from "#workers/remote.js";

/** @import { Measure, Track, Tune } from "#document/tune.js" */
/** @import { OnProgress } from "#workers/remote.js" */

/** @typedef {(question: any, bytes: Uint8Array) => Promise<unknown>} Replier Runs a model for a job. */

/** The jobs of `generator/site/studio.py`, which runs in a worker from the first call on. */
export class Python {
  #ticketCount = 0;

  /**
   * @param {any} live
   * @param {OnProgress} onProgress
   */
  constructor(live, onProgress) {
    this.shape = live.shape;
    this.remote = new Remote(live.python, onProgress);
  }

  /** Start loading, ahead of a call. That call reports any failure. */
  prepare() {
    this.remote.start().catch(() => {});
  }

  /**
   * @param {string} job
   * @param {object} details
   * @param {{file?: {bytes: Uint8Array} | null, reply?: Replier}} extras
   * @returns {Promise<any>} The job's answer, with any file that it made as `bytes`.
   */
  async ask(job, details, { file, reply } = {}) {
    const common = { shape: this.shape, ticket: this.#ticketCount++ };
    let answer = await this.remote.call("ask", {
      job,
      details: { ...details, ...common },
      file: file?.bytes,
    });
    while (answer.question && reply) {
      const replied = await reply(answer.question, answer.bytes);
      const request =
        replied instanceof Uint8Array
          ? { details: common, file: replied }
          : { details: { reply: replied, ...common } };
      answer = await this.remote.call("ask", { job: "resume", ...request });
    }
    if (answer.refusal) throw new Refusal(answer.refusal);
    return answer;
  }
}

/**
 * The score shows the bars that are played, and a phrase's next bar.
 * @param {Measure} measure
 */
export const isOnScore = (measure) => !measure.omitted;

/**
 * A tune as `generator/site/document.py` reads it: notes in place of ticks, and no file's bytes.
 * @param {Tune} tune
 * @param {Track[]} [backing]
 * @param {(measure: Measure) => boolean} [isIncluded]
 */
export const forPython = (tune, backing = [], isIncluded = Tunes.isPlayed) => ({
  ...tune,
  backing,
  file: tune.file && { name: tune.file.name, options: tune.file.options },
  bars: tune.bars.map((measure) => {
    const { numbers, lengths, start, tiedIn, chords, held, omitted, writtenBy, edit, variation } =
      measure;
    const written = Tunes.written(measure);
    return {
      ...{ numbers, lengths, start, tiedIn, chords, held, omitted, writtenBy, next: measure.next },
      cell: variation && { at: variation.at, model: variation.model },
      drawnTie: edit?.tiedIn,
      read: Tunes.isLoose(measure) ? written : measure.read,
      played: isIncluded(measure),
      drawn: edit && written.notes,
      varied: variation?.notes,
    };
  }),
});
