/* exported loadData */

/** A data asset's payload. Data comes as a script, because `fetch` is refused on file://. */
function loadData(path) {
  return new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.onload = () => resolve(script.payload);
    script.onerror = () => reject(new Error(`${path} did not load`));
    script.src = path;
    document.head.append(script);
  });
}
