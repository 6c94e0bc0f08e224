// The search page: quote each page that was found, and highlight the words there and on the page.

// Sphinx fetches the pages. A browser refuses that to a page that was opened from a disk, so the
// search page carries their texts.
const fetchFromServer = window.fetch;
window.fetch = async (address, ...rest) => {
  const text = SEARCH_TEXTS[String(address).replace(/^\.\//, "").split("#")[0]];
  return text === undefined ? fetchFromServer(address, ...rest) : new Response(text);
};

// Sphinx finds "pinned" for "pinning", but would highlight only the second, and quote "dropping".
Search.makeSearchSummary = (html, stems, anchor) => {
  const stemmer = new Stemmer();
  const found = (token) =>
    splitQuery(token.replace(/\\\(.*?\\\)/gs, " ").toLowerCase())
      .filter((word) => stems.has(stemmer.stemWord(word)));
  const tokens = Search.htmlToText(html, anchor).match(/(?:\\\(.*?\\\)|\S)+/gs) ?? []; // Formulas whole
  const first = tokens.findIndex((token) => found(token).length);
  const start = Math.max(0, first - 15);

  const summary = Object.assign(document.createElement("p"), { className: "context" });
  summary.append(start ? "… " : "");
  for (const token of tokens.slice(start, start + 40)) {
    const mark = Object.assign(document.createElement("span"), { textContent: token });
    mark.className = found(token).length ? "highlighted nohighlight" : "nohighlight";
    summary.append(mark, " ");
  }
  summary.append("…");
  if (first < 0) summary.textContent = "Found in this page's code, output or formulas.";

  queueMicrotask(() => { // By then it is in the list.
    const forms = first < 0 ? stems : new Set(tokens.flatMap(found));
    summary.closest("li").querySelector("a").search = `highlight=${[...forms].join("+")}`;
    localStorage.removeItem("sphinx_highlight_terms"); // It would overrule the link, and only once.
    MathJax.startup.promise.then(() => MathJax.typeset([summary]));
  });
  return summary;
};
