import * as Pieces from "#audio/piece.js";
import { Player } from "#audio/player.js";
import { Sampler } from "#audio/sampler.js";
import * as Tunes from "#document/tune.js";
import { whenChanged } from "#helpers.js";
import * as Codes from "#music/codes.js";
import * as Sites from "#site.js";
import { find, findAll, setAttribute, setFlag, setText } from "#views/dom.js";

/** @import { Piece } from "#audio/piece.js" */
/** @import { Track } from "#document/tune.js" */
/** @import { Page } from "#page.js" */
/** @import { Playhead, Snapshot } from "#store.js" */

/** The play buttons, and the sound, which follows the state as any other view does. */
export class Transport {
  /** @type {ReturnType<typeof Player.forSpeakers> | null} */
  player = null;
  /** @type {Sampler | null} */
  sampler = null;
  /** @type {Track[]} */
  backing = [];
  /** Names the tune and the bar at which the music that is playing begins. */
  beginning = "";
  frame = 0;
  isPending = false;
  buttons = findAll("[data-hear]");
  onPlaying = whenChanged();
  onSound = whenChanged();
  onBacking = whenChanged();
  onMusic = whenChanged();

  /**
   * @param {Pick<Page, "actions" | "library" | "backing">} page
   * @param {Snapshot} now
   * @param {(at: Playhead) => void} showPlayhead
   */
  constructor(page, now, showPlayhead) {
    const { actions } = (this.page = page);
    this.now = now;
    this.showPlayhead = showPlayhead;
    for (const button of this.buttons) {
      const { hear, other = -1 } = button.dataset;
      button.onclick = () => actions.togglePlay(hear, Number(other));
    }
    find("#stop").onclick = () => {
      find("[data-hear=output]").focus();
      actions.togglePlay();
    };
    addEventListener("keydown", (event) => {
      const { key, target } = event;
      const isOnPads = target instanceof Element && target.matches(".surface, [type=range]");
      if (key !== " " || !isOnPads) return;
      event.preventDefault();
      if (!event.repeat) actions.togglePlay();
    });
    // On a touch screen, sound is allowed only once the finger lifts.
    addEventListener("pointerup", () => this.now.state.playing && this.player?.context.resume());

    // The tune view has a score to download, so there the instrument waits for a sign of life.
    this.hasSeenLife = false;
    const startLoading = () => {
      this.hasSeenLife = true;
      this.load();
    };
    for (const type of ["pointermove", "pointerdown", "keydown", "click"]) {
      addEventListener(type, startLoading, { once: true, capture: true });
    }
  }

  get gain() {
    return (this.now.state.volume / 100) ** 2; // Closer than a straight line to how loud it seems.
  }

  /**
   * Sound one note now.
   * @param {number} pitch
   */
  audition(pitch) {
    const { context, output } = this.wake();
    const { currentTime: time } = context;
    if (!this.now.state.playing) output.gain.setValueAtTime(this.gain, time);
    this.sampler?.play(output, pitch, time + Player.TOO_SOON, time + 0.3);
  }

  /** The player, ready to sound. A browser allows that only during a gesture. */
  wake() {
    this.player ??= Player.forSpeakers(this.now.site.backingGain);
    this.player.context.resume();
    return this.player;
  }

  /** @param {Snapshot} now */
  respond(now) {
    const { playing } = (this.now = now).state;
    this.onPlaying([playing], () => {
      this.player?.stop();
      cancelAnimationFrame(this.frame);
      this.showPlayhead(null);
      if (!playing) return;
      this.wake();
      this.onMusic = whenChanged();
      this.frame = requestAnimationFrame(() => this.animate());
    });
    // The roll is painted first. The sound loses nothing by waiting for the end of the frame.
    if (this.isPending) return;
    this.isPending = true;
    setTimeout(() => {
      this.isPending = false;
      this.update();
    });
  }

  /** @param {Snapshot} now */
  render({ state, tune }) {
    const { playing } = state;
    this.load();
    this.update();
    for (const button of this.buttons) {
      const { hear, other } = button.dataset;
      const isHeard =
        hear === state.hear && (hear !== "compared" || Number(other) === playing?.model);
      setAttribute(button, "aria-pressed", Boolean(playing) && isHeard);
      if (hear !== "phrase") continue;
      const name = Tunes.isPhrase(tune) ? "Play the phrase" : "Play the tune";
      for (const attribute of ["aria-label", "title"]) setAttribute(button, attribute, name);
      setFlag(button, "disabled", state.view === "model" && !tune.bars.some(Tunes.isPlayed));
    }
    setFlag(find("#stop"), "hidden", !playing || state.hear === "output");
    setFlag(find("#muted"), "hidden", state.volume > 0);
  }

  /** Load the instrument and the other parts. Nothing waits for them. */
  load() {
    const { site, state, sound, tune } = this.now;
    if (state.view === "tune" && !this.hasSeenLife) return;
    this.onSound([sound], () => this.loadSound(sound));
    if (!state.playing && !site.isBackingShort) return;
    this.onBacking([tune.backing], () => {
      this.backing = typeof tune.backing === "string" ? [] : tune.backing;
      if (this.backing === tune.backing) return;
      this.page.actions.attempt("tracks", "The accompaniment did not load.", async () => {
        const tracks = await this.page.backing();
        if (tune.backing === this.now.tune.backing) this.backing = tracks;
      });
    });
  }

  /** The last instrument plays on until this one has come. @param {Snapshot["sound"]} sound */
  loadSound(sound) {
    const isWanted = () => sound === this.now.sound;
    const say = (/** @type {string} */ text) => isWanted() && setText(find("#sound-status"), text);
    this.page.actions.attempt("sound", `The ${sound.label} sound did not load.`, async () => {
      say(`Loading ${sound.label}…`);
      const sampler = await Sampler.load(this.page.library, sound.asset).catch((error) => {
        say(`${sound.label} did not load.`);
        if (isWanted()) throw error;
      });
      if (!sampler || !isWanted()) return;
      say("");
      this.sampler = sampler;
    });
  }

  /** Bring what sounds into line with the snapshot. */
  update() {
    const { now, player, sampler, backing, gain } = this;
    const { hear, accompanied, playing, click, countIn, trying, at } = now.state;
    if (!playing || !player || !sampler || (now.stale && hear !== "phrase")) return;
    // A bar that is heard only once must wait for its cell.
    if (hear === "inPlace" && now.grid && now.grid.row(at) !== now.row) return;
    const parts = Pieces.toHear(now);
    if (parts.length === 0) return this.page.actions.finishPlaying();
    const bars =
      hear === "phrase"
        ? [now.tune.bars, trying && now.output]
        : parts.map(({ bar }) => Codes.write(bar));
    const keys = [now.tempo, sampler, backing, gain, accompanied, click, parts[0].measure, ...bars];
    this.onMusic(keys, () => {
      const joined = Pieces.join(parts, backing);
      const music = {
        ...{ tempo: now.tempo, sampler, gain, unaccompanied: !accompanied, once: playing.once },
        piece: hear === "loop" && click ? Pieces.withClicks(joined) : joined,
        countIn: hear === "loop" && countIn ? Pieces.countIn(joined) : [],
      };
      // Another bar or tune starts from its beginning, so that its chord is struck.
      const beginning = `${now.book.id} ${parts[0].measure.start}`;
      if (player.music && beginning === this.beginning) player.change(music);
      else player.start(music, this.firstBeat(joined));
      this.beginning = beginning;
    });
  }

  /** On the score, the tune plays from the chosen bar, as in a score editor. @param {Piece} piece */
  firstBeat({ clock }) {
    const { state, tune, site } = this.now;
    const isFromStart = state.view !== "tune" || state.bar <= Sites.firstBar(tune, site);
    if (state.hear !== "phrase" || isFromStart) return 0;
    return clock.find(({ part }) => part.roll === state.bar)?.beat ?? 0;
  }

  animate() {
    const { player } = this;
    const beat = player?.music && player.place();
    if (player?.music && beat === null) return this.page.actions.finishPlaying();
    this.frame = requestAnimationFrame(() => this.animate());
    if (!player?.music) return;
    this.showPlayhead(player.isCountingIn ? null : Pieces.placeOf(player.music.piece, beat ?? 0));
  }
}
