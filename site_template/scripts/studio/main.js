/** What a live site's Python adds to its page: any tune, its score, its takes and its files. */

import * as Tunes from "#document/tune.js";
import { BarStaff } from "#studio/bar-staff.js";
import { OpeningView } from "#studio/opening.js";
import { forPython, Python } from "#studio/python.js";
import { ScoreView } from "#studio/score.js";
import { makeTake } from "#studio/takes.js";

/** @import { App } from "#app.js" */
/** @import { Engine } from "#workers/engine.js" */
/** @import { OnProgress } from "#workers/remote.js" */

/**
 * @param {App} app
 * @param {Engine} engine
 * @param {OnProgress} onProgress
 */
export function attachStudio(app, engine, onProgress) {
  const python = new Python(app.site.live, onProgress);
  const score = new ScoreView(app, python);
  app.views.push(
    score,
    new OpeningView(app, python, () => score.bringIntoView()),
    new BarStaff(app, python, "input"),
    new BarStaff(app, python, "output"),
  );
  app.takes = (tune, options) => makeTake(app, python, engine, tune, options);

  const plainMidi = app.writers.mid;
  for (const type of ["musicxml", "abc", "mid"]) {
    // A phrase holds no more than the page's own MIDI does, and need not wait for Python.
    app.writers[type] = () =>
      type === "mid" && Tunes.isPhrase(app.tune) ? plainMidi(app) : write(app, python, type);
  }
}

/**
 * The file that `vary` would write. Its remarks say what the format could not carry.
 * @param {App} app
 * @param {Python} python
 * @param {string} type
 */
async function write(app, python, type) {
  const { tune, title, tempo, site, state } = app;
  const settings = {
    suffix: `.${type}`,
    tempo: tempo === tune.tempo ? null : tempo,
    program: site.sounds.find(({ name }) => name === tune.chosen.sound)?.program,
    accompanied: state.accompanied,
  };
  const document = forPython({ ...tune, title }, await app.backing());
  const { bytes, remarks } = await python.ask("write", { document, ...settings }, tune.file);
  if (remarks.length > 0) app.notices.show("download", remarks.join(" "));
  return bytes;
}
