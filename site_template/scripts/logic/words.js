/* global Bars */
/* exported Words */

/** The sentences that explain a bar. */
const Words = (() => {
  const LIST = new Intl.ListFormat("en-GB");
  const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
  const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
  const number = (value, control) => String(Number(value.toFixed(control.decimals)));

  const melody = (bar) =>
    Bars.notes(bar)
      .map((note) => Bars.pitchName(note.pitch))
      .join(", ") || "silence";

  /** How a row differs from the input: "3 more notes, 5 semitones wider." */
  function changes(grid, row) {
    if (grid.bar(row).code === grid.source.code) return "The same notes as the input.";
    const parts = grid.site.controls.flatMap((control, index) => {
      const rise = grid.value(row, index) - grid.value(grid.sourceRow, index);
      const size = number(Math.abs(rise), control);
      if (size === "0") return [];
      const wording = rise > 0 ? control.more : control.less;
      return wording.replace("{n}", size).replace("{s}", size === "1" ? "" : "s");
    });
    return sentence(parts.join(", ") || "different notes that measure the same as the input");
  }

  /** Whether the row is what was asked for and, if not, why. */
  function verdict(grid, row) {
    if (row === grid.reconstructionRow) {
      const exact = grid.bar(row).code === grid.source.code;
      return exact
        ? { title: "At the input.", why: "No control has moved, and the model gives it back." }
        : {
            title: "Not an exact copy.",
            why: "No control has moved, but the model does not reproduce the input exactly.",
          };
    }
    const missed = grid.site.controls.filter((_, index) => grid.misses(row) & (1 << index));
    if (!missed.length) return { title: "As asked.", why: "Every control is within one level." };
    const names = LIST.format(missed.map((control) => control.label));
    return { title: `Misses on ${names}.`, why: whyMissed(grid, row) };
  }

  function whyMissed(grid, row) {
    const obstacle = grid.obstacle(row);
    if (obstacle) return `${obstacle} No such bar can exist.`;
    if (!grid.model.tied) return "This model was never taught what these pads mean.";
    if (obstacle === "") return "Such a bar can exist, but the model did not find it.";
    return "Either no such bar can exist, or the model did not find it.";
  }

  function rarity(grid, row) {
    const similar = grid.fewSimilar(row);
    if (similar === null) return "";
    const amount = similar === 0 ? "no bar" : `only ${count(similar, "bar")}`;
    return `The training data has ${amount} like this one.`;
  }

  function axisTitle(grid, index) {
    const { label, unit } = grid.site.controls[index];
    if (!grid.model.tied) return { name: `Dimension ${index}`, unit: "latent value" };
    if (!grid.model.musicalUnits) return { name: label, unit: "latent value" };
    return { name: label, unit: label.includes(unit) ? "" : unit };
  }

  return { count, number, melody, changes, verdict, rarity, axisTitle };
})();
