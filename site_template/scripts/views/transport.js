/* global Bars, Player, findAll, setAttribute, whenChanged */
/* exported Transport */

/** The play buttons and the playhead, and what the player is given to play. */
class Transport {
  /** `rollFor(name, index)` gives the roll that shows a bar being played. */
  constructor(app, rollFor) {
    this.app = app;
    this.rollFor = rollFor;
    this.playing = false;
    this.silenced = false;
    this.buttons = findAll("[data-hear]");
    for (const button of this.buttons) button.onclick = () => this.toggle(button.dataset.hear);

    addEventListener("keydown", (event) => {
      if (event.key !== " " || !event.target.matches(".surface, [type=range]")) return;
      event.preventDefault();
      if (!event.repeat) this.toggle(app.state.hear);
    });
    // On a touch screen, sound is allowed only once the finger lifts.
    addEventListener("pointerup", () => this.playing && this.player.context.resume());
  }

  toggle(hear) {
    this.silenced = this.playing && hear === this.app.state.hear;
    if (this.silenced) this.stop();
    else this.start(hear);
    this.app.commit({ replace: true });
  }

  /** Let a move be heard, unless the visitor has stopped the sound. */
  accompany() {
    const { hear, phrase, bar } = this.app.state;
    const inPhrase = hear === "phrase" && phrase.some(({ follows }) => follows === bar);
    const audible = inPhrase || ["output", "turns", "compared"].includes(hear);
    if (this.silenced || (this.playing && audible)) return;
    this.start(audible ? hear : "output");
    this.render(this.app);
  }

  start(wanted) {
    const hear = this.parts(wanted).length > 0 ? wanted : "output";
    // Without this, an iPhone's mute switch silences the page.
    if (navigator.audioSession) navigator.audioSession.type = "playback";
    this.player ??= new Player(new AudioContext());
    this.player.context.resume();
    this.stop();
    this.app.state = { ...this.app.state, hear };
    this.playing = true;
    this.onMusic = whenChanged();
    this.player.start(this.music());
    this.frame = requestAnimationFrame(() => this.animate());
  }

  stop() {
    this.playing = false;
    this.player.stop();
    cancelAnimationFrame(this.frame);
    this.roll?.playAt(null);
  }

  /** The bars to loop, each with the name of the roll that shows it. */
  parts(hear) {
    const { state, grid, compared, position, output } = this.app;
    const [before, after] = [
      { name: "input", bar: grid.source },
      { name: "output", bar: output },
    ];
    return {
      input: [before],
      output: [after],
      turns: [before, after],
      compared: compared ? [{ name: "compared", bar: compared.output(position) }] : [],
      phrase: state.phrase.map(({ bar }) => ({ name: "phrase", bar })),
    }[hear];
  }

  music() {
    const { hear, tempo, sound, volume } = this.app.state;
    this.heard = this.parts(hear);
    return {
      bars: this.heard.map((part) => part.bar),
      tempo,
      sampler: this.app.library.samplers.get(sound),
      gain: (volume / 100) ** 2, // Closer than a straight line to how loud it seems.
    };
  }

  /** The roll is painted first. The sound loses nothing by waiting for the end of the frame. */
  respond() {
    clearTimeout(this.pending);
    this.pending = setTimeout(() => this.updateMusic());
  }

  updateMusic() {
    const { state } = this.app;
    if (this.playing && this.parts(state.hear).length === 0) this.stop();
    if (this.playing) {
      const music = this.music();
      const key = [state.tempo, state.sound, state.volume, ...music.bars.map(Bars.write)].join();
      this.onMusic(key, () => this.player.change(music));
    }
  }

  render({ state }) {
    this.updateMusic();
    for (const button of this.buttons) {
      const { hear } = button.dataset;
      setAttribute(button, "aria-pressed", this.playing && hear === state.hear);
      if (hear === "phrase") button.toggleAttribute("disabled", state.phrase.length === 0);
    }
  }

  animate() {
    const { index, beat } = this.player.place();
    const roll = this.rollFor(this.heard[index].name, index);
    if (roll !== this.roll) this.roll?.playAt(null);
    this.roll = roll;
    roll.playAt(beat);
    this.frame = requestAnimationFrame(() => this.animate());
  }
}
