/* global element, find, findAll, midiFile, setAttribute */
/* exported DownloadsView */

/** MIDI is written here, to match what is heard. The MP3 and the PNG are the build's files. */
class DownloadsView {
  constructor(app) {
    this.links = findAll(".downloads a");
    this.phrase = find("#download-phrase");
    this.phrase.onclick = () => {
      const bars = app.state.phrase.map((entry) => entry.bar);
      DownloadsView.saveMidi(app, bars, app.site.title);
    };
    find("#download-bar").onclick = () => DownloadsView.saveMidi(app, [app.output], this.name);
  }

  render({ site, state, grid, position, output }) {
    const { media, number } = site.bars[state.bar];
    const place = position?.map((level) => level + 1).join("-") ?? "reconstruction";
    this.name = `${grid.model.name}-bar${number}-${place}`;
    for (const link of this.links) {
      const { type } = link.dataset;
      setAttribute(link, "href", `${media[type]}/${output.code}.${type}`);
      setAttribute(link, "download", `${this.name}.${type}`);
    }
    this.phrase.toggleAttribute("disabled", state.phrase.length === 0);
  }

  static saveMidi({ site, state }, bars, name) {
    const { program } = site.sounds.find((sound) => sound.name === state.sound);
    const file = new Blob([midiFile(bars, state.tempo, program)], { type: "audio/midi" });
    element("a", { href: URL.createObjectURL(file), download: `${name}.mid` }).click();
  }
}
