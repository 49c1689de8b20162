/* global Midi, Phrase, Piece, element, findAll, setAttribute, setFlag, wavFile */
/* exported DownloadsView */

/** Every file is made here, so that it has the settings on screen and can be saved from disk too. */
class DownloadsView {
  constructor(app) {
    this.buttons = findAll("[data-download]");
    for (const button of this.buttons) {
      button.onclick = async () => {
        setAttribute(button, "aria-busy", true);
        await app.attempt("download", "The file could not be made.", () =>
          DownloadsView.save(app, button.dataset),
        );
        setAttribute(button, "aria-busy", false);
      };
    }
  }

  render({ phrase, site }) {
    const empty = Phrase.tiles(phrase, site).every((tile) => tile.silent);
    for (const button of this.buttons)
      setFlag(button, "disabled", empty && button.dataset.download === "phrase");
  }

  /** What is on screen is read before anything is awaited. */
  static async save(app, { download, type }) {
    const { site, state, tempo, sound, library, position, written } = app;
    const place = position?.map((level) => level + 1).join("-") ?? "input";
    const bar = written ? `bar${written.numbers[0]}` : "own";
    const name =
      download === "phrase" ? site.title : `${site.models[state.model].name}-${bar}-${place}`;
    const parts = app.parts(download);
    const piece = async () => Piece.join(parts, state.accompanied ? await library.tracks() : []);
    const { program } = site.sounds.find((each) => each.name === sound);
    const makers = {
      mid: async () => [
        Midi.write(await piece(), { title: site.title, tempo, program }),
        "audio/midi",
      ],
      wav: async () => [
        await wavFile(await piece(), tempo, await library.sampler(sound)),
        "audio/wav",
      ],
      png: async () => [await app.rolls.output.picture(480, 300, 2), "image/png"],
    };
    const [content, mime] = await makers[type]();
    const href = URL.createObjectURL(new Blob([content], { type: mime }));
    element("a", { href, download: `${name}.${type}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 600_000);
  }
}
