/* global App, AtlasView, ControlsView, DownloadsView, NoticesView, PadView, PhraseView,
   ReadingView, SettingsView, Transport, find */

{
  const app = new App(JSON.parse(find("#site").textContent), NoticesView.showFailure);
  const reading = new ReadingView(app);
  const phrase = new PhraseView(app);
  const notices = new NoticesView(app);
  const transport = new Transport(app, (name, index) =>
    name === "phrase" ? phrase.rolls[index] : reading.rolls[name],
  );

  app.views = [
    reading,
    ...app.site.pads.map((_, pad) => new PadView(app, pad, transport)),
    ...app.site.pads.map((_, pad) => new AtlasView(pad)),
    new ControlsView(app, transport),
    new SettingsView(app),
    new DownloadsView(app),
    phrase,
    notices,
    transport,
  ];

  addEventListener("popstate", (event) => app.open(event.state));
  app.open(null);
}
