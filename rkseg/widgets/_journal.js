// What the browser keeps for a canvas: the files that were opened, the edits that are not yet on
// disk, and which slice was on the screen. It outlives the widget, so when the cell runs in a new
// kernel, all of it is sent again.

const journals = (globalThis.rksegJournals ??= []);

// A copy of a notebook has the same keys. A renamed one keeps its kernel, and one that gets
// another kernel keeps its path.
function journalOf(key, kernel, path) {
  let journal = journals.find((j) => j.key === key && (j.kernel === kernel || j.path === path));
  if (!journal) journals.push((journal = { key, entries: [], shown: null, album: null }));
  return Object.assign(journal, { kernel, path });
}
