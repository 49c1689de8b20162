import { deepEqual as same } from "node:assert/strict";
import { test } from "node:test";

import * as Words from "#grids/words.js";

test("a reading never seems to lie on the wrong side of what counts as asked", () => {
  const reading = (value, missed) =>
    Words.reading(
      {
        chart: { asked: [[2.85]], tolerance: [0.68], decimals: [1] },
        site: { controls: [{ whole: false }] },
        position: () => [0],
        value: () => value,
        misses: () => missed,
      },
      0,
      0,
    );
  same(reading(3.2, 0), { gave: "3.2", accepted: "2.2 to 3.5" });
  same(reading(3.54, 1), { gave: "3.54", accepted: "2.17 to 3.53" });
});
