import { whenChanged } from "#helpers.js";
import { find, findField, findFields, setAttribute, setFlag, setText } from "#views/dom.js";
import { Slider } from "#views/slider.js";

/** @import { Actions } from "#actions.js" */
/** @import { Snapshot } from "#store.js" */

/** The tempo slider's usual ends, which widen to reach a tune's own speed. */
const [SLOWEST, FASTEST] = [40, 240];

/** The plain form fields: model, instrument, tempo, volume and the switches. */
export class SettingsView {
  models = findFields("[name=model]");
  sounds = findFields("[name=sound]");
  /** Each has the id of a boolean of the state. */
  switches = findFields("#linked, #fixed, #accompanied, #countIn, #click");
  onTune = whenChanged();

  /** @param {Actions} actions */
  constructor(actions) {
    for (const radio of this.models)
      radio.onchange = () => actions.chooseModel(Number(radio.value));
    for (const radio of this.sounds) radio.onchange = () => actions.chooseSound(radio.value);
    for (const box of this.switches) box.onchange = () => actions.setSwitch(box.id, box.checked);
    this.tempo = new Slider(findField("#tempo"), actions.previewTempo, actions.keepTempo);
    this.volume = new Slider(findField("#volume"), actions.previewVolume, actions.keepVolume);
  }

  /** @param {Snapshot} now */
  render({ state, tune, tempo, sound }) {
    for (const radio of this.models) setFlag(radio, "checked", Number(radio.value) === state.model);
    for (const radio of this.sounds) setFlag(radio, "checked", radio.value === sound.name);
    for (const box of this.switches) setFlag(box, "checked", Reflect.get(state, box.id));
    document.body.classList.toggle("fixed-maps", state.fixed);
    this.onTune([tune], () => {
      const hasBacking = tune.backing.length > 0;
      setText(find("#accompanied + span"), hasBacking ? "Backing tracks" : "Chords");
      const hasChords = tune.bars.some(({ chords }) => chords.length > 0);
      setFlag(find("#accompaniment"), "hidden", !hasBacking && !hasChords);
    });
    if (!state.moving) {
      setAttribute(this.tempo.input, "min", Math.floor(Math.min(SLOWEST, tune.tempo, tempo)) || 1);
      setAttribute(this.tempo.input, "max", Math.ceil(Math.max(FASTEST, tune.tempo, tempo)));
    }
    this.tempo.show(Math.round(tempo));
    this.volume.show(state.volume);
    setText(find("#tempo + span"), String(Math.round(tempo)));
    setText(find("#volume + span"), String(state.volume));
  }
}
