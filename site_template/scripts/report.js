/* global Piece, Player, Roll, Sampler, Spelling, loadData */

/** The report's only behaviour: its bars are drawn, and pressing one loops it or stops it. */
(() => {
  const { sound, tempo } = document.currentScript.dataset;
  const notice = document.getElementById("silence");
  let player, sampler, playing;

  function press(button) {
    player.stop();
    playing?.setAttribute("aria-pressed", "false");
    playing = button;
    playing?.setAttribute("aria-pressed", "true");
  }

  async function toggle(button, bar) {
    if (navigator.audioSession) navigator.audioSession.type = "playback";
    player ??= new Player(new AudioContext());
    press(playing === button ? null : button);
    if (!playing) return;
    player.context.resume();
    try {
      // Only a loaded sound is kept, so that each press retries one that failed or stalled.
      sampler ??= await Sampler.decode(await loadData(sound));
    } catch {
      if (sampler) return;
      notice.hidden = false;
      if (playing === button) press(null);
      return;
    }
    notice.hidden = true;
    if (playing !== button) return;
    player.stop();
    player.start({ piece: Piece.of([bar]), tempo: Number(tempo), sampler, gain: 0.8 });
  }

  for (const button of document.querySelectorAll("button[data-bar]")) {
    const bar = Spelling.read(button.dataset.bar);
    const against = button.dataset.against && Spelling.read(button.dataset.against);
    new Roll(button.firstElementChild, { lanes: false }).show({ bar, against });
    button.addEventListener("click", () => toggle(button, bar));
  }
})();
