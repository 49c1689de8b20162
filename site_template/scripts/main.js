/* global App, Arrival, AtlasView, ComparisonView, ControlsView, DownloadsView, Live, PadView,
   PhraseView, ReadingView, SettingsView, Site, TilesView, Transport, find, setUpIntroduction */

const app = new App(Site.prepare(JSON.parse(find("#site").textContent)));
{
  const { site } = app;
  const tiles = new TilesView();
  app.transport = new Transport(app, tiles);
  app.views = [
    new ReadingView(app),
    ...site.pads.map((_, pad) => new PadView(app, pad)),
    ...site.pads.map((_, pad) => new AtlasView(pad)),
    ...(site.models.length > 1 ? [new ComparisonView(app)] : []),
    new ControlsView(app),
    new SettingsView(app),
    new DownloadsView(app),
    new PhraseView(app),
    tiles,
    app.transport,
    { render: () => find(".stage").removeAttribute("inert") },
  ];
  setUpIntroduction();
  if (site.live) Live.attach(app);

  const takeInOtherTabs = () => {
    const before = app.phrase;
    app.book.refresh();
    if (app.phrase === before) app.render();
    else app.commit({ push: false });
  };
  addEventListener("storage", takeInOtherTabs);
  addEventListener("pageshow", (event) => event.persisted && takeInOtherTabs());
  addEventListener("popstate", (event) => Arrival.open(app, event.state, { fresh: false }));
  Arrival.open(app, history.state, { fresh: true });
}
