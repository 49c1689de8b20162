/**
 * The worker in which the models run. It knows nothing of music: it is sent gzipped files in base
 * 64, then named tensors, and answers with the graph's outputs.
 */
let ort;
const sessions = new Map();

async function unpack(parts) {
  const pieces = parts.map((part) => {
    const text = atob(part);
    const bytes = new Uint8Array(text.length);
    for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
    return bytes;
  });
  const packed = new ReadableStream({
    start(controller) {
      pieces.forEach((piece) => controller.enqueue(piece));
      controller.close();
    },
  });
  return new Response(packed.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
}

const jobs = {
  async start({ script, wasm }) {
    // On a page from disk, WebKit will import neither a file nor a blob.
    const code = new TextDecoder().decode(await unpack(script));
    ort = await import(`data:text/javascript,${encodeURIComponent(code)}`);
    // More threads would need headers that neither a disk nor GitHub Pages sends.
    Object.assign(ort.env.wasm, { wasmBinary: await unpack(wasm), numThreads: 1 });
  },

  async open({ name, graph }) {
    // There is one thread either way, but this mode skips a search for buffers to reuse, which
    // takes most of the time of opening a graph with so many small steps.
    const options = { executionMode: "parallel" };
    sessions.set(name, await ort.InferenceSession.create(await unpack(graph), options));
  },

  async run({ name, inputs }) {
    const session = sessions.get(name);
    // An input that a network ignores is not in its graph.
    const feeds = session.inputNames.map((key) => [key, new ort.Tensor(...inputs[key])]);
    const outputs = await session.run(Object.fromEntries(feeds));
    return Object.fromEntries(Object.entries(outputs).map(([key, { data }]) => [key, data]));
  },
};

onmessage = async ({ data: { id, job, ...details } }) => {
  try {
    postMessage({ id, result: await jobs[job](details) });
  } catch (error) {
    postMessage({ id, error: String(error) });
  }
};
