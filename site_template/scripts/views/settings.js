/* global Slider, State, find, findAll, setFlag, setText */
/* exported SettingsView */

/** The plain form fields: model, bar, instrument, tempo, volume and the switches. */
class SettingsView {
  constructor(app) {
    this.models = findAll("[name=model]");
    this.sounds = findAll("[name=sound]");
    this.slot = find("#bar");
    this.switches = findAll("#linked, #fixed, #accompanied");

    for (const radio of this.models) {
      radio.onchange = async () => {
        await app.choose({ model: Number(radio.value) });
        app.transport.follow();
      };
    }
    for (const radio of this.sounds) {
      radio.onchange = () => app.edit((phrase) => ({ ...phrase, sound: radio.value }));
    }
    if (this.slot) this.slot.onchange = () => app.chooseSlot(this.slot.selectedIndex);
    for (const box of this.switches)
      box.onchange = () => app.set({ [box.id]: box.checked, lead: null });

    const preview = (key) => (value) => app.preview({ ...app.state, [key]: value });
    const keepTempo = () => {
      const { tempo } = app;
      app.edit((phrase) => ({ ...phrase, tempo }));
    };
    this.tempo = new Slider(find("#tempo"), preview("tempo"), keepTempo);
    this.volume = new Slider(find("#volume"), preview("volume"), () => app.commit({ push: false }));
  }

  render({ site, wanted, tempo, sound, moving }) {
    for (const radio of this.models)
      setFlag(radio, "checked", Number(radio.value) === wanted.model);
    for (const radio of this.sounds) setFlag(radio, "checked", radio.value === sound);
    for (const box of this.switches) setFlag(box, "checked", wanted[box.id]);
    const slot = wanted.input ? site.slots.length : wanted.slot;
    if (this.slot && this.slot.selectedIndex !== slot) this.slot.selectedIndex = slot;
    document.body.classList.toggle("fixed-maps", wanted.fixed);
    if (!moving) [this.tempo.input.min, this.tempo.input.max] = State.tempoRange(site.tempo, tempo);
    for (const [slider, value] of [
      [this.tempo, Math.round(tempo)],
      [this.volume, wanted.volume],
    ]) {
      slider.show(value);
      setText(slider.input.nextElementSibling, String(value));
    }
  }
}
