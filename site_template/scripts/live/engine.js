/* global loadData */
/* exported Engine */

/** The runtime and the models' graphs in a worker, each loaded when it is first needed. */
class Engine {
  /** `onProgress` is given the share of the files that has loaded, and null once all is done. */
  constructor(live, onProgress) {
    this.live = live;
    this.onProgress = onProgress;
    this.calls = new Map();
    this.callCount = 0;
    this.worker = this.started = null;
    this.opened = new Map();
    this.progress = { asked: 0, loaded: 0, opening: 0 };
  }

  /** Run a model's graph. Each input is `[data, dimensions]`, and each output a flat array. */
  async run(model, inputs) {
    await this.open(model);
    return this.call("run", { name: model, inputs });
  }

  /** What failed to load is forgotten, so that the next use tries again. */
  open(model) {
    if (!this.opened.has(model)) {
      this.count("opening", 1);
      const graph = this.load(this.live.models[model].graph);
      const opening = Promise.all([graph, this.start()]).then(([graph]) =>
        this.call("open", { name: model, graph }),
      );
      opening.catch(() => this.opened.delete(model)).then(() => this.count("opening", -1));
      this.opened.set(model, opening);
    }
    return this.opened.get(model);
  }

  start() {
    const { worker, script, wasm } = this.live.runtime;
    this.started ??= Promise.all([worker, script, wasm].map((paths) => this.load(paths)))
      .then(([source, script, wasm]) => {
        // A page on disk may not start a worker from a file.
        this.worker = new Worker(
          URL.createObjectURL(new Blob(source, { type: "text/javascript" })),
        );
        this.worker.onmessage = ({ data }) => this.answer(data);
        this.worker.onerror = ({ message }) => this.fail(message);
        return this.call("start", { script, wasm });
      })
      .catch((error) => {
        this.fail(error.message);
        throw error;
      });
    return this.started;
  }

  /** A file comes in parts, because a script tells nothing of its progress until it is whole. */
  load(paths) {
    this.count("asked", paths.length);
    return Promise.all(paths.map((path) => loadData(path).finally(() => this.count("loaded", 1))));
  }

  count(what, by) {
    const { progress } = this;
    progress[what] += by;
    this.onProgress(progress.opening ? progress.loaded / Math.max(progress.asked, 1) : null);
  }

  call(job, details) {
    return new Promise((resolve, reject) => {
      const id = this.callCount++;
      this.worker.postMessage({ id, job, ...details });
      this.calls.set(id, { resolve, reject });
    });
  }

  answer({ id, result, error }) {
    const { resolve, reject } = this.calls.get(id);
    this.calls.delete(id);
    if (error) reject(new Error(error));
    else resolve(result);
  }

  fail(message) {
    for (const id of this.calls.keys()) this.answer({ id, error: message ?? "The worker stopped" });
    this.worker?.terminate();
    this.worker = this.started = null;
    this.opened.clear();
  }
}
