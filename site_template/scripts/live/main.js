/** A live site's page: the same one, with a note editor, a decoder for any bar, and the studio. */

import { Decoder } from "#live/decoder.js";
import { EditorView } from "#live/editor.js";
import { start } from "#page.js";
import { attachStudio } from "#studio/main.js";
import { find, findAll, setAttribute } from "#views/dom.js";
import { Engine } from "#workers/engine.js";

start((app) => {
  for (const part of findAll("[data-goes]")) find(String(part.dataset.goes)).append(part);
  find(".source").prepend(find("#editor-tools"));
  const progress = (/** @type {HTMLElement} */ label) => (/** @type {number | null} */ share) => {
    label.hidden = share === null;
    setAttribute(find("progress", label), "value", share ?? 0);
  };
  const engine = new Engine(app.site.live, progress(find("#editor-progress")));
  const decoder = (app.library.decoder = new Decoder(app.library, engine));
  app.views.push(new EditorView(app, decoder));
  attachStudio(app, engine, progress(find("#python-progress")));
});
