/** A live site's page: the model view with a note editor and a decoder, and the tune view. */

import * as Tunes from "#document/tune.js";
import { Decoder } from "#live/decoder.js";
import { EditorView } from "#live/editor.js";
import { start } from "#page.js";
import { withStudioActions } from "#studio/actions.js";
import { BarStaff } from "#studio/bar-staff.js";
import { ChoosingView } from "#studio/choosing.js";
import { FrameView } from "#studio/frame.js";
import { OpeningView } from "#studio/opening.js";
import { forPython, isOnScore, Python } from "#studio/python.js";
import { ScoreView } from "#studio/score.js";
import { SheetsView } from "#studio/sheets.js";
import { SideView } from "#studio/side.js";
import { Takes } from "#studio/takes.js";
import { ToolbarView } from "#studio/toolbar.js";
import { find, findAll, setAttribute } from "#views/dom.js";
import { Engine } from "#workers/engine.js";

/** @import { StudioActions } from "#studio/actions.js" */

/**
 * A function that shows a share of a download on a progress bar, and hides that on null.
 * @type {(selector: string) => (share: number | null) => void}
 */
const progressOn = (selector) => (share) => {
  find(selector).hidden = share === null;
  setAttribute(find(`${selector} progress`), "value", share ?? 0);
};

start((store) => {
  for (const part of findAll("[data-goes]")) find(String(part.dataset.goes)).append(part);
  find(".source").prepend(find("#editor-tools"));
  const { site, library, snapshot: now } = store;
  const engine = new Engine(site.live, progressOn("#editor-progress"));
  const python = new Python(site.live, progressOn("#python-progress"));
  const takes = new Takes(python, engine, library, () => store.book.backing());
  const decoder = (library.decoder = new Decoder(library, engine));
  library.contextOf = async (tune, bar) => {
    const document = forPython(tune, await store.book.backing(), isOnScore);
    return (await python.ask("context", { document, bar })).context;
  };

  /** @type {StudioActions} */
  let actions;
  /** @type {SheetsView} */
  let sheets;
  return {
    makeTake: takes.make,
    addActions: (base) => (actions = withStudioActions(base, store, python, takes)),
    writeTune(snapshot, type) {
      // A phrase holds no more than the page's own MIDI does, so it need not wait for Python.
      const isPages = type === "wav" || (type === "mid" && Tunes.isPhrase(snapshot.tune));
      return isPages ? null : sheets.write(snapshot, type);
    },
    views: (page) => [
      new FrameView(actions),
      new EditorView(page, now, decoder),
      new ScoreView(actions, now, python),
      new ChoosingView(actions, now),
      new SideView(actions, now, takes),
      new ToolbarView(actions, now),
      new OpeningView(actions, python),
      (sheets = new SheetsView(page, now, python, takes.make)),
      new BarStaff(actions, now, python, "input"),
      new BarStaff(actions, now, python, "output"),
    ],
  };
});
