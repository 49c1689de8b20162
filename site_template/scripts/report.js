/* global Bars, Library, Player, Sampler */

/** The report's only behaviour: pressing a bar loops it, and pressing it again stops. */
(() => {
  const { sound, tempo } = document.currentScript.dataset;
  let player, sampler, playing;

  document.addEventListener("click", async ({ target }) => {
    const button = target.closest("[data-bar]");
    if (!button) return;
    if (navigator.audioSession) navigator.audioSession.type = "playback";
    player ??= new Player(new AudioContext());
    player.stop();
    playing?.setAttribute("aria-pressed", "false");
    playing = playing === button ? null : button;
    if (!playing) return;
    playing.setAttribute("aria-pressed", "true");
    player.context.resume();
    sampler ??= Library.load(sound).then(Sampler.decode);
    const music = { bars: [Bars.read(button.dataset.bar)], tempo: Number(tempo), gain: 0.8 };
    music.sampler = await sampler;
    if (playing === button) player.start(music);
  });
})();
