/* global Piece, Player, Spelling, find, findAll, setAttribute, setFlag, setText, whenChanged */
/* exported Transport */

/** The play buttons and the playhead, and what the player is given to play. */
class Transport {
  /** `tiles` is the view that shows the phrase's bars. */
  constructor(app, tiles) {
    Object.assign(this, { app, tiles, sampler: null, tracks: [] });
    this.playing = false;
    /** Once the visitor has stopped the sound, a move is heard once, and does not loop. */
    this.once = this.stopped = false;
    /** Whether the output stands in for its bar while the tune plays. */
    this.trying = false;
    /** The model that "compared" plays. */
    this.other = null;
    this.onSound = whenChanged();

    this.buttons = findAll("[data-hear]");
    for (const button of this.buttons) {
      const { hear, other } = button.dataset;
      button.onclick = () => this.toggle(hear, other && Number(other));
    }
    [this.stopButton, this.status] = [find("#stop"), find("#sound-status")];
    this.stopButton.onclick = () => {
      find("[data-hear=output]").focus();
      this.toggle(app.state.hear, this.other);
    };
    addEventListener("keydown", (event) => {
      if (event.key !== " " || !event.target.matches(".surface, [type=range]")) return;
      event.preventDefault();
      if (!event.repeat) this.toggle(app.state.hear, this.other);
    });
    // On a touch screen, sound is allowed only once the finger lifts.
    addEventListener("pointerup", () => this.playing && this.player.context.resume());
    if (app.site.accompaniment?.early) this.loadTracks();
  }

  isPlaying(hear, other) {
    return (
      this.playing && hear === this.app.state.hear && (hear !== "compared" || other === this.other)
    );
  }

  toggle(hear, other) {
    this.stopped = this.isPlaying(hear, other);
    if (this.stopped) this.stop();
    else this.start(hear, other);
    this.app.commit({ push: false });
  }

  /** Let a move be heard: in its place if the tune is playing, and otherwise by itself. */
  accompany() {
    const { grid, state, phrase, written } = this.app;
    if (!grid) return;
    const inTune =
      state.hear === "phrase" && written && phrase.places?.[state.slot].omitted === false;
    if (this.playing && inTune) this.trying = true;
    else if (!this.playing || !["output", "turns"].includes(state.hear)) {
      this.start(state.hear === "turns" && !this.stopped ? "turns" : "output");
    }
  }

  /** After the model switch, what sounds is the model on the switch. */
  follow() {
    if (this.app.state.hear !== "compared") return;
    if (this.playing) this.start("output");
    this.app.set({ hear: "output" }, { push: false });
  }

  /** Sound one note now. */
  audition(pitch) {
    const { context } = this.wake();
    const { currentTime: now } = context;
    if (!this.playing) this.player.output.gain.setValueAtTime(this.gain, now);
    this.sampler?.play(this.player.output, pitch, now + Player.TOO_SOON, now + 0.3);
  }

  wake() {
    // Without this, an iPhone's mute switch silences the page.
    if (navigator.audioSession) navigator.audioSession.type = "playback";
    this.player ??= new Player(new AudioContext());
    this.player.context.resume();
    return this.player;
  }

  start(wanted, other) {
    const { app } = this;
    this.wake();
    this.stop();
    this.other = other ?? app.site.models.findIndex((_, model) => model !== app.state.model);
    const hear = app.parts(wanted, this.other).length > 0 ? wanted : "output";
    app.state = { ...app.state, hear };
    [this.playing, this.once, this.onMusic] = [true, this.stopped, whenChanged()];
    this.loadTracks();
    this.update();
    this.frame = requestAnimationFrame(() => this.animate());
  }

  stop() {
    this.playing = this.trying = false;
    this.player.stop();
    cancelAnimationFrame(this.frame);
    this.roll?.playAt(null);
    this.roll = null;
  }

  loadTracks() {
    if (this.tracks.length > 0) return;
    this.app.attempt("tracks", "The accompaniment did not load.", async () => {
      this.tracks = await this.app.library.tracks();
      this.update();
    });
  }

  /** Nothing waits for an instrument: the last one plays on until it has come. */
  loadSound(name) {
    const { app, status } = this;
    const { label } = app.site.sounds.find((sound) => sound.name === name);
    const say = (text) => name === app.sound && setText(status, text);
    app.attempt("sound", `The ${label} sound did not load.`, async () => {
      say(`Loading ${label}…`);
      const sampler = await app.library.sampler(name).catch((error) => {
        say(`${label} did not load.`);
        if (name === app.sound) throw error;
      });
      if (name !== app.sound) return;
      say("");
      this.sampler = sampler;
      this.update();
    });
  }

  get gain() {
    return (this.app.state.volume / 100) ** 2; // Closer than a straight line to how loud it seems.
  }

  /** Bring what sounds into line with what is shown. */
  update() {
    const { app, player, sampler, tracks, gain, once } = this;
    if (!this.playing || !sampler) return;
    const parts = app.parts(app.state.hear, this.other);
    if (parts.length === 0) return this.stop();
    const unaccompanied = !app.state.accompanied;
    const bars = parts.flatMap(({ bar, written, roll }) => [
      Spelling.write(bar),
      written?.start,
      roll,
    ]);
    this.onMusic([app.tempo, sampler, tracks, gain, unaccompanied, ...bars], () => {
      const music = {
        piece: Piece.join(parts, tracks),
        tempo: app.tempo,
        sampler,
        gain,
        unaccompanied,
        once,
      };
      // Another bar of the tune starts from its beginning, so that its chord is struck.
      const [before, after] = [player.music?.piece.parts, parts].map(
        (each) => each?.[0].written?.start,
      );
      if (player.music && before === after) player.change(music);
      else player.start(music);
    });
  }

  /** The roll is painted first. The sound loses nothing by waiting for the end of the frame. */
  respond() {
    this.pending ??= setTimeout(() => {
      this.pending = null;
      this.update();
    });
  }

  render(app) {
    this.onSound([app.sound], () => this.loadSound(app.sound));
    this.update();
    for (const button of this.buttons) {
      const { hear, other } = button.dataset;
      setAttribute(button, "aria-pressed", this.isPlaying(hear, Number(other)));
      if (hear === "phrase") setFlag(button, "disabled", app.parts(hear).length === 0);
    }
    setFlag(this.stopButton, "hidden", !this.playing || app.state.hear === "output");
    setFlag(find("#muted"), "hidden", app.state.volume > 0);
  }

  animate() {
    const time = this.player.music ? this.player.place() : undefined;
    if (time === null) {
      this.stop();
      return this.app.render();
    }
    this.frame = requestAnimationFrame(() => this.animate());
    const part = this.player.music?.piece.parts.findLast(({ start }) => start <= time);
    const roll = this.app.rolls[part?.roll] ?? this.tiles.tiles[part?.roll]?.roll;
    if (roll !== this.roll) {
      this.roll?.playAt(null);
      this.tiles.reveal(part?.roll);
    }
    this.roll = roll;
    roll?.playAt(time - part.start);
  }
}
