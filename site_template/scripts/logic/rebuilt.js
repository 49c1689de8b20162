/* global Phrase */
/* exported Rebuilt */

/** Carrying a phrase over to a site whose tune has changed since the phrase was made. */
const Rebuilt = (() => {
  /**
   * For each old fingerprint, `{slot, same}`: the new bar that stands in its place, or null, and
   * whether that bar is unchanged. This is the alignment with the fewest edits.
   */
  function align(before, after) {
    const [rows, columns] = [before.length, after.length];
    const differs = (row, column) => Number(before[row] !== after[column]);
    if (rows === columns && before.every((_, row) => !differs(row, row))) {
      return before.map((_, slot) => ({ slot, same: true }));
    }
    // The cost of aligning what is left from here. A changed bar costs a little less than a
    // deletion and an insertion, so that as many bars as possible find themselves.
    const CHANGE = 1.9;
    const cost = Array.from({ length: rows + 1 }, () => new Float64Array(columns + 1));
    const paired = (row, column) => cost[row + 1][column + 1] + CHANGE * differs(row, column);
    for (let row = rows; row >= 0; row--) {
      for (let column = columns; column >= 0; column--) {
        cost[row][column] =
          row === rows || column === columns
            ? rows - row + columns - column
            : Math.min(paired(row, column), cost[row + 1][column] + 1, cost[row][column + 1] + 1);
      }
    }
    const found = before.map(() => ({ slot: null, same: false }));
    for (let [row, column] = [0, 0]; row < rows && column < columns;) {
      if (cost[row][column] === paired(row, column)) {
        found[row] = { slot: column, same: !differs(row++, column++) };
      } else if (cost[row][column] === cost[row + 1][column] + 1) row++;
      else column++;
    }
    return found;
  }

  /** A list with an item for each old slot, as one for each new slot. */
  function carried(items, alignment, site, missing) {
    const found = site.slots.map(() => missing);
    alignment.forEach(({ slot, same }, old) => same && (found[slot] = items[old] ?? missing));
    return found;
  }

  /** Variations of unchanged bars stay in their places, and the others are set aside. */
  function phrase(old, alignment, site) {
    // A bar that is kept has its slot's chords, so it names only an unchanged one. A bar that is set
    // aside names the slot that it could go back into.
    const asKept = ({ bar, slot }) => ({
      bar,
      slot: alignment[slot]?.same ? alignment[slot].slot : null,
    });
    const asAside = ({ bar, slot: before }) => {
      const slot = alignment[before]?.slot;
      return { bar, slot: site.slots[slot]?.written.length === bar.length ? slot : null };
    };
    const [kept, aside] = [old.kept.map(asKept), old.aside.map(asAside)];
    const varied = (old.places ?? []).flatMap(({ variation }, slot) =>
      variation ? [{ bar: variation.bar, slot }] : [],
    );
    if (!old.places || !site.isTune) {
      return { ...old, places: null, kept: [...varied.map(asKept), ...kept], aside };
    }
    const places = carried(old.places, alignment, site, Phrase.AS_WRITTEN);
    const displaced = varied.filter(({ slot }) => !alignment[slot].same).map(asAside);
    return { ...old, places, kept, aside: [...aside, ...displaced] };
  }

  return { align, carried, phrase };
})();
