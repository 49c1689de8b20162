/* global State, find, findAll, setText */
/* exported SettingsView */

/** The plain form fields: model, bar, instrument, tempo, volume and fixed maps. */
class SettingsView {
  constructor(app) {
    this.models = findAll("[name=model]");
    this.sounds = findAll("[name=sound]");
    this.bar = find("#bar");
    this.fixed = find("#fixed");
    this.sliders = [find("#tempo"), find("#volume")];

    this.models.forEach((radio, model) => (radio.onchange = () => app.choose({ model })));
    for (const radio of this.sounds) radio.onchange = () => app.choose({ sound: radio.value });
    if (this.bar) this.bar.onchange = () => app.choose({ bar: this.bar.selectedIndex });
    this.fixed.onchange = () => app.set({ fixed: this.fixed.checked });
    [find("#tempo").min, find("#tempo").max] = State.tempoRange(app.site);
    for (const slider of this.sliders) {
      slider.oninput = () => app.preview({ ...app.state, [slider.id]: slider.valueAsNumber });
      slider.onchange = () => app.commit();
    }
  }

  render({ state }) {
    this.models.forEach((radio, index) => (radio.checked = index === state.model));
    for (const radio of this.sounds) radio.checked = radio.value === state.sound;
    if (this.bar && this.bar.selectedIndex !== state.bar) this.bar.selectedIndex = state.bar;
    this.fixed.checked = state.fixed;
    document.body.classList.toggle("fixed-maps", state.fixed);
    for (const slider of this.sliders) {
      const value = Math.round(state[slider.id]);
      if (slider.valueAsNumber !== value) slider.value = value;
      setText(slider.nextElementSibling, String(value));
    }
  }
}
