/** A blind study's participants and their logs, which stay in this browser until downloaded. */

/**
 * @typedef {{id: string, names: string[]}} Key The study's id, and its models' real names.
 *
 * @typedef {object} Participant
 * @property {string} id
 * @property {string} study
 * @property {number[]} order For each letter, the index of its model in the build.
 * @property {Record<string, string>} answers By the name of the field.
 *
 * @typedef {{rows: string, downloaded: boolean}} Stored One participant's lines of CSV.
 */

// The byte order mark tells a spreadsheet that this is UTF-8.
const HEADER = "\ufeffparticipant,study,order,time,event,letter,model,bar,cell,value\n";
const QUOTE = `"`;
// Where a spreadsheet would start a formula. Some split lines at semicolons or tabs.
const FORMULA = /(^|[;\t\r\n])(?=[\s\x22]*[-+=@])/g;

/** @param {string | number} value */
const field = (value) =>
  QUOTE + String(value).replace(FORMULA, "$1'").replaceAll(QUOTE, QUOTE.repeat(2)) + QUOTE;

/** @param {number} index */
export const letter = (index) => String.fromCharCode(65 + index);

/** @type {(key: Key) => Participant} */
function newParticipant({ id: study, names }) {
  const draws = crypto.getRandomValues(new Uint32Array(names.length + 2));
  const order = [...names.keys()].sort((a, b) => draws[a] - draws[b]);
  const id = `p${[...draws.slice(-2)].map((draw) => draw.toString(36)).join("")}`;
  return { id, study, order, answers: {} };
}

/** The current participant's log. Storage is read before each write, so two tabs share one log. */
export class Log {
  /** @type {Map<string, unknown>} What the browser has refused to store. */
  refused = new Map();

  /**
   * @param {Key} key
   * @param {string} folder The site's, which parts its logs from others on the same host.
   */
  constructor(key, folder) {
    this.key = key;
    this.prefix = `latent-pads-study:${folder}#`;
    const stored = this.#read("participant");
    /** @type {Participant} A rebuild with other models or bars starts a new one. */
    this.participant = stored?.study === key.id ? stored : newParticipant(key);
    this.#write("participant", this.participant);
  }

  /** @returns {Participant["answers"]} */
  get answers() {
    return this.#read("participant")?.answers ?? {};
  }

  /** Whether another tab has gone on to the next participant. */
  get isOver() {
    return this.#read("participant")?.id !== this.participant.id;
  }

  /**
   * Add a row. `model` is the place of its letter, from 0.
   * @param {string} event
   * @param {{model?: number, bar?: string | number, cell?: string, value?: string}} details
   */
  add(event, { model, bar = "", cell = "", value = "" } = {}) {
    const { id, study, order } = this.participant;
    const names = order.map((index) => this.key.names[index]);
    const spelled = names.map((name, place) => `${letter(place)}=${name}`).join(" ");
    const named = model === undefined ? ["", ""] : [letter(model), names[model]];
    const row = [id, study, spelled, new Date().toISOString(), event, ...named, bar, cell, value];
    const rows = `${this.#read(`log:${id}`)?.rows ?? ""}${row.map(field).join(",")}\n`;
    // Only opening the page again adds nothing that a download would miss.
    const downloaded = event === "open" && (this.#read(`log:${id}`)?.downloaded ?? true);
    this.#write(`log:${id}`, { rows, downloaded });
  }

  /** @type {(name: string, value: string) => void} */
  remember(name, value) {
    const answers = { ...this.answers, [name]: value };
    if (!this.isOver) this.#write("participant", { ...this.participant, answers });
  }

  /** The ids of the other participants whose logs are here. */
  earlier() {
    const start = `${this.prefix}log:`;
    const keys = hasStorage() ? Object.keys(localStorage) : [];
    const ids = keys.filter((key) => key.startsWith(start)).map((key) => key.slice(start.length));
    return ids.filter((id) => id !== this.participant.id);
  }

  /** These participants' logs as one CSV file. They now count as downloaded. @param {string[]} ids */
  download(ids) {
    const logs = ids.map((id) => this.#read(`log:${id}`)?.rows ?? "");
    ids.forEach((id, at) => this.#write(`log:${id}`, { rows: logs[at], downloaded: true }));
    return HEADER + logs.join("");
  }

  /** Make way for a new participant. Only logs that have been downloaded are removed. */
  end() {
    for (const id of [this.participant.id, ...this.earlier()]) {
      if (this.#read(`log:${id}`)?.downloaded) this.#write(`log:${id}`, null);
    }
    this.#write("participant", null);
  }

  /** Whether leaving the page would lose rows. */
  get isAtRisk() {
    const name = `log:${this.participant.id}`;
    return this.refused.has(name) && this.#read(name)?.downloaded === false;
  }

  /** @type {(name: string) => any} */
  #read(name) {
    if (this.refused.has(name)) return this.refused.get(name);
    return hasStorage() ? JSON.parse(localStorage.getItem(this.prefix + name) ?? "null") : null;
  }

  /** Null removes the item. @type {(name: string, value: Participant | Stored | null) => void} */
  #write(name, value) {
    try {
      if (value) localStorage.setItem(this.prefix + name, JSON.stringify(value));
      else localStorage.removeItem(this.prefix + name);
      this.refused.delete(name);
    } catch {
      this.refused.set(name, value);
    }
  }
}

/** Where storage is blocked, even naming it throws. */
function hasStorage() {
  try {
    return Boolean(localStorage);
  } catch {
    return false;
  }
}
