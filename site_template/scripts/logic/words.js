/* global Bars */
/* exported Words */

/** The sentences that explain a bar. */
const Words = (() => {
  const [ALL, ANY] = ["conjunction", "disjunction"].map(
    (type) => new Intl.ListFormat("en-GB", { type }),
  );
  const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
  const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
  const labels = (grid, test) =>
    grid.site.controls.filter((_, index) => test(index)).map((control) => control.label);

  /** Rounded as the report rounds: a half goes to the even side. */
  function number(value, grid, control) {
    const scale = 10 ** grid.chart.decimals[control];
    const scaled = value * scale;
    const whole = Math.abs(scaled % 1) === 0.5 ? 2 * Math.round(scaled / 2) : Math.round(scaled);
    return String(whole / scale);
  }

  /** The values that count as asked at a level: "3 to 5". Empty where nothing is asked. */
  function accepted(grid, control, level) {
    const { asked, tolerance, decimals } = grid.chart;
    if (tolerance[control] === null) return "";
    const scale = grid.site.controls[control].whole ? 1 : 10 ** decimals[control];
    const least = asked[control][0] < 0 ? -Infinity : 0;
    const low = Math.max(asked[control][level] - tolerance[control], least);
    const high = asked[control][level] + tolerance[control];
    const ends = [Math.ceil(low * scale) / scale, Math.floor(high * scale) / scale];
    return ends[0] === ends[1] ? `only ${ends[0]}` : ends.join(" to ");
  }

  /** How a row differs from the input: "3 more notes, 5 semitones wider." */
  function changes(grid, row) {
    if (Bars.same(grid.bar(row), grid.input)) return "The same notes as the input.";
    const parts = grid.site.controls.flatMap((control, index) => {
      const rise = grid.value(row, index) - grid.source.inputValues[index];
      const size = number(Math.abs(rise), grid, index);
      if (size === "0") return [];
      const wording = rise > 0 ? control.more : control.less;
      return wording.replace("{n}", size).replace("{s}", size === "1" ? "" : "s");
    });
    return sentence(parts.join(", ") || "different notes that measure the same as the input");
  }

  /** Whether the row is what was asked for and, if not, why. */
  function verdict(grid, row) {
    if (row === grid.reconstructionRow) {
      return Bars.same(grid.bar(row), grid.input)
        ? { title: "At the input.", why: "No control has moved, and the model gives it back." }
        : {
            title: "Not an exact copy.",
            why: "No control has moved, but the model does not reproduce the input exactly.",
          };
    }
    const missed = labels(grid, (index) => grid.misses(row) & (1 << index));
    const all = missed.length === grid.site.controls.length;
    if (missed.length)
      return {
        title: `Misses on ${all ? "every control" : ALL.format(missed)}.`,
        why: grid.whyMissed(row),
      };
    if (grid.chart.tolerance.every((each) => each === null)) {
      return { title: "Nothing is asked.", why: "The pads move bare latent dimensions." };
    }
    return {
      title: "As asked.",
      why: "Each measure is within one level of the request. A level is one cell of a pad.",
    };
  }

  function rarity(grid, row) {
    const similar = grid.fewSimilar(row);
    if (similar === null) return "";
    const amount = similar === 0 ? "no bar" : `only ${count(similar, "bar")}`;
    return `The training data has ${amount} like this one.`;
  }

  /** Which controls the model all but ignores, if any. */
  function idleness(grid) {
    const idle = labels(grid, (index) => grid.chart.responses[index] === "idle");
    if (idle.length === 0) return "";
    const all = idle.length === grid.site.controls.length;
    return `Here it barely responds to ${all ? "any control" : ANY.format(idle)}.`;
  }

  /** What the pads' link is doing. `pulled` is the pad whose dot it has moved, or null. */
  function linking(linked, pulled) {
    if (!linked) return "The pads are independent, as in the paper.";
    if (pulled === null)
      return "One dot brings the other along, to where such bars exist and are usual.";
    return `The ${["left", "right"][pulled]} dot moved too: where it was, such bars are rare or impossible.`;
  }

  const setting = ({ metre, key }) => [metre, key && Bars.keyName(key)].filter(Boolean).join(", ");

  return { count, number, accepted, changes, verdict, rarity, idleness, linking, setting };
})();
