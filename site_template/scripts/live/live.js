/* global Decoder, EditorView, Engine, find, findAll */
/* exported Live */

/** What a live site adds to the page: the note editor, and a decoder for the bars drawn in it. */
const Live = {
  attach(app) {
    for (const part of findAll("[data-goes]")) find(part.dataset.goes).append(part);
    find(".source").prepend(find("#editor-tools"));
    const label = find("#editor-progress");
    const engine = new Engine(app.site.live, (share) => {
      label.hidden = share === null;
      find("progress", label).value = share ?? 0;
    });
    app.library.decoder = new Decoder(app.site, engine);
    app.views.push(new EditorView(app));
  },
};
