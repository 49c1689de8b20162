/* global Ticks, loadData */
/* exported Decoder */

/** Gives the page, for any bar, a source of cells like a stored one, but decoded on demand. */
class Decoder {
  /** Rows to a run: few enough that a new edit never waits long behind an old one's pads. */
  static BATCH = 50;
  /** The graph's word for a bar with no key, and for a control left where the input has it. */
  static UNSET = -1;

  constructor(site, engine) {
    this.site = site;
    this.engine = engine;
    this.facts = [];
    /** `{rows, cells, decode, resolve, reject}` for each call to `fetch` that is still waiting. */
    this.requests = [];
  }

  /** Start loading a model, ahead of its first use. */
  async prepare(index) {
    this.facts[index] ??= loadData(this.site.live.models[index].facts).catch((error) => {
      this.facts[index] = null; // The next use tries again.
      throw error;
    });
    const [facts] = await Promise.all([this.facts[index], this.engine.open(index)]);
    return facts;
  }

  async open(input, model) {
    const index = this.site.models.indexOf(model);
    const facts = await this.prepare(index);
    const chart = facts.charts[input.metre];
    if (!chart) return { reason: facts.refusals[input.metre] };

    const padding = Array(facts.width - input.ticks.length).fill(Ticks.REST);
    const scale = input.key ? (((7 * input.key.fifths) % 12) + 12) % 12 : Decoder.UNSET;
    const tensor = (values, dimensions) => [Int32Array.from(values), dimensions];
    const inputs = {
      bar: tensor([...input.ticks, ...padding], [1, facts.width]),
      metre: tensor([Ticks.METRES.indexOf(input.metre)], [1]),
      scale: tensor([scale], [1]),
    };
    const cells = new Map();
    const decode = async (rows) => {
      const levels = rows.flatMap((row) => this.levels(row));
      const given = {
        ...inputs,
        cells: tensor(levels, [rows.length, levels.length / rows.length]),
      };
      const outputs = await this.engine.run(index, given);
      rows.forEach((row, place) => {
        const start = place * facts.width;
        const ticks = [...outputs.bars.subarray(start, start + input.ticks.length)];
        cells.set(row, { ticks, values: this.values(outputs, place + 1) });
      });
      return outputs;
    };

    const { steps, pads } = this.site;
    const outputs = await decode([steps ** 4 + pads.length * steps ** 2]);
    if (!outputs.fits[0]) return { reason: facts.tooWide };
    // The model works at its own pitch, and an attribute such as register is shown at the input's.
    const [shift] = outputs.shift;
    const asked = chart.asked.map((levels, control) =>
      levels.map((value) => value - shift * facts.perSemitone[control]),
    );
    return {
      chart: shift ? { ...chart, asked } : chart,
      input,
      inputValues: this.values(outputs, 0),
      position: [...outputs.position],
      lowest: Ticks.LOWEST - shift,
      cell: (row) => cells.get(row),
      fetch: (rows) => this.request({ rows: [...new Set(rows)], cells, decode }),
    };
  }

  /** Rows are the cells, then each pad's fixed surface, then the reconstruction. */
  levels(row) {
    const { steps, pads } = this.site;
    const digit = (power) => Math.floor(row / steps ** power) % steps;
    if (row < steps ** 4) return [3, 2, 1, 0].map(digit);
    const levels = Array(4).fill(Decoder.UNSET);
    const pad = pads[Math.floor((row - steps ** 4) / steps ** 2)];
    return pad ? levels.with(pad[0], digit(1)).with(pad[1], digit(0)) : levels;
  }

  values({ numerators, denominators }, place) {
    const { length } = this.site.controls;
    const value = (_, control) =>
      numerators[place * length + control] / denominators[place * length + control];
    return Array.from({ length }, value);
  }

  request(wanted) {
    return new Promise((resolve, reject) => {
      this.requests.push({ ...wanted, resolve, reject });
      if (this.requests.length === 1) this.work();
    });
  }

  /**
   * Serve the requests a batch at a time: single cells, which are heard, and then the newest pads.
   * Older pads are off the screen by then, so they are settled without being decoded.
   */
  async work() {
    const isHeard = ({ rows }) => rows.length === 1;
    while (this.requests.length) {
      const request = this.requests.findLast(isHeard) ?? this.requests.at(-1);
      const earlier = this.requests.slice(0, this.requests.indexOf(request));
      const done = [request, ...(isHeard(request) ? [] : earlier)];
      const missing = request.rows.filter((row) => !request.cells.has(row));
      try {
        if (missing.length) await request.decode(missing.slice(0, Decoder.BATCH));
        if (missing.length > Decoder.BATCH) continue;
      } catch (error) {
        request.reject(error);
      }
      for (const each of done) each.resolve();
      this.requests = this.requests.filter((each) => !done.includes(each));
    }
  }
}
