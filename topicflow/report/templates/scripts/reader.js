// One document in full: its passages under their topics, and a bar that steps through what a search found.
// The address may give the offset `at` which to open, a `search`, or the `sentences` that were nearest in meaning.

/** Return the offset into the document's text of a place on the page, as a selection gives it, or else null. */
function textOffset(node, offset) {
  const piece = (node instanceof Element ? node : node?.parentElement)?.closest("[data-start]");
  if (!piece) return null;
  const before = new Range();
  before.setStart(piece, 0);
  before.setEnd(node, offset);
  return Number(piece.dataset.start) + [...before.toString()].length;
}

function pieceElement({ text, start, kind }, terms) {
  const hidden = kind && { className: "set-aside", title: `Set aside: ${content.hiddenKinds[kind] ?? kind}` };
  return element("span", { "data-start": start, ...hidden }, marked(text, terms));
}

/** Return a passage's text as nodes. Its mentions, the `terms` and the `sentences` are marked. */
function passageText(doc, segment, { terms, sentences, slice }, colours) {
  const opening = slice(segment.start, segment.end).search(/\S|$/);
  const nodesOf = (span) => piecesOf(doc, span, slice).filter(({ text }) => text).map((piece) => pieceElement(piece, terms));
  const withMentions = (span) =>
    cutAt(span, doc.mentions).flatMap((part) => (part.inner ? labelledMention(part.inner, nodesOf(part), colours) : nodesOf(part)));
  return cutAt({ start: segment.start + opening, end: segment.end }, sentences).flatMap((part) => {
    const rank = sentences.indexOf(part.inner);
    return part.inner ? element("mark", { className: "match", "data-rank": rank }, withMentions(part)) : withMentions(part);
  });
}

/** Cut a span where any of some others start and end. A part that lies in one has it as `inner`. */
function cutAt({ start, end }, spans) {
  const parts = [];
  for (const inner of [...spans].sort((a, b) => a.start - b.start)) {
    if (inner.end <= start || inner.start >= end) continue;
    const from = Math.max(start, inner.start);
    const to = Math.min(end, inner.end);
    parts.push({ start, end: from }, { start: from, end: to, inner });
    start = to;
  }
  return [...parts, { start, end }];
}

function passageElement(doc, index, marks, colours) {
  const segment = doc.segments[index];
  // Where a passage must have all the words, one that has only some is no match.
  const isMatch = !content.byPassage || meets(searchable(marks.slice(segment.start, segment.end)), marks.terms);
  const nodes = passageText(doc, segment, isMatch ? marks : { ...marks, terms: [] }, colours);
  const heading = doc.segments.length > 1 && element("h3", {}, topicLink(segment.topic, colours));
  const head = element("div", { className: "passage-head" }, heading, actionBar("passage", { doc, index, segment }));
  const text = element("p", { className: "text", dir: "auto" }, nodes);
  return coloured(element("div", { className: "passage", tabIndex: -1 }, head, text), segment.topic, colours);
}

/** Return the bar that steps through the matches in some passages. It starts at the one that the address asks for. */
function matchBar(passages, choices) {
  const matches = passages.flatMap((passage) => [...passage.querySelectorAll(".match")]);
  if (!matches.length) return null;
  matches.sort((a, b) => (a.dataset.rank ?? 0) - (b.dataset.rank ?? 0));
  const status = element("span", { role: "status" });
  const isSought = (match) => match.dataset.rank || textOffset(match, 0) >= Number(choices.at ?? 0);
  let current = Number(choices.match) - 1;
  if (!matches[current]) current = Math.max(0, matches.findIndex(isSought));

  function show() {
    matches.forEach((match, index) => match.classList.toggle("sought", index === current));
    status.textContent = `${choices.sentences ? "Nearest" : "Match"} ${current + 1} of ${matches.length}`;
  }

  function step(by) {
    current = (current + by + matches.length) % matches.length;
    show();
    matches[current].closest(".passage").hidden = false;
    matches[current].scrollIntoView({ block: "center" });
    noteChoices({ match: current + 1 });
  }

  show();
  const steps = matches.length > 1 && [button("Previous", () => step(-1)), button("Next", () => step(1))];
  return element("div", { className: "match-bar" }, backLink(), element("q", { dir: "auto" }, choices.search), status, steps);
}

function backLink() {
  const link = element("a", { href: "#documents" }, "Back");
  link.onclick = (event) => {
    // A document that was opened from a copied link has nothing of this page before it.
    if (!history.state?.hasEarlier) return;
    event.preventDefault();
    history.back();
  };
  return element("p", { className: "back" }, link);
}

function softNote(text) {
  return text && element("p", { className: "soft note" }, text);
}

function readerParts(doc, choices) {
  const sentences = (choices.sentences?.split(".") ?? []).map((span) => span.split("-").map(Number));
  const marks = {
    terms: sentences.length ? [] : searchTerms(choices.search),
    sentences: sentences.map(([start, end]) => ({ start, end })),
    slice: slicer(doc.text),
  };
  const colours = distinctColours(doc);
  const held = content.withText ? [...doc.text].length : doc.length;
  const segments = doc.segments.filter((segment) => marks.slice(segment.start, segment.end).trim() || held === doc.length);
  const passages = segments.map((_, index) => passageElement(doc, index, marks, colours));
  const boundaries = segments.map((after, index) => index > 0 && actionBar("boundary", { doc, before: segments[index - 1], after }));
  const bar = matchBar(passages, choices);
  const sought = segments.findIndex((segment) => segment.end > Number(choices.at));
  if (!bar && sought > 0) passages[sought].classList.add("sought");

  const hiddenKinds = [...new Set(doc.hidden.map(({ kind }) => content.hiddenKinds[kind] ?? kind))].join(", ");
  const cutNote = held < doc.length && `This file holds only the first ${percent(held / doc.length)} of this document.`;
  return [
    bar ?? backLink(),
    element("h2", { dir: "auto" }, `Document ${doc.id}`),
    documentFacts(doc, { withTopic: true, withId: false, colours }),
    actionBar("document", doc),
    doc.segments.length > 1 && outline(doc, passages, colours, choices.only),
    softNote(content.withText ? hiddenKinds && `The grey parts had no say in its topic: ${hiddenKinds}.` : "The text is left out of this page."),
    softNote(cutNote),
    passages.flatMap((passage, index) => [boundaries[index], passage]),
    softNote(cutNote && "The rest is not in this file. `topicflow serve` shows all of it."),
    content.showsMentions && mentionList(doc, colours),
  ];
}

viewMakers.document = (view) => async (choices) => {
  const doc = await source.document(choices.id ?? "");
  const note = document.getElementById("holding-note").content.cloneNode(true);
  const absence = [backLink(), element("h2", {}, "Document"), element("p", {}, `This page has no document "${choices.id}".`), note];
  fill(view, ...(doc ? readerParts(doc, choices) : absence));
};
