// A list of documents in pages: the Documents view, and the end of each topic's view.

const PAGE_SIZE = 20;

// A list shows this many of a document's columns. The document's own view shows all.
const MAX_LISTED_COLUMNS = 3;

/** Return the line of small print about a document. */
function documentFacts(doc, { withTopic, withId = true, maxColumns = Infinity, badge = null, colours }) {
  const part = doc.mention ?? doc.passage;
  // The columns that were taken as the id and the date are metadata too.
  const isRepeat = ([value]) => (value === doc.id && Number.isNaN(Number(value))) || value === doc.date;
  const columns = Object.entries(doc.meta)
    .filter(([, values]) => !isRepeat(values))
    .slice(0, maxColumns);
  const texts = [
    doc.date?.slice(0, "YYYY-MM-DD".length),
    ...columns.map(([column, values]) => `${column}: ${values.join(", ")}`),
    doc.topic !== null && !doc.confident && !part && !content.byPassage && "doubtful fit",
    doc.nPassages > 1 && `found in ${doc.nPassages} passages`,
    withId && `id ${doc.id}`,
  ];
  const isOneOfSeveral = !part && (content.byPassage || (doc.nTopics ?? doc.mentions?.length) > 1);
  const topic = element("span", {}, isOneOfSeveral && "Mostly ", topicLink((part ?? doc).topic, colours));
  const facts = texts.filter(Boolean).map((text) => element("span", { dir: "auto" }, text));
  return element("p", { className: "facts" }, badge && element("span", {}, badge), withTopic && topic, facts);
}

/** Return the words that a list quotes of an item: its `text`, and as `nodes` with the matches marked. */
function quoteOf(item, terms = []) {
  const [start, end] = item.sentences?.[0] ?? [];
  const span = item.sentences ? { start, end } : item.mention;
  const { before, words, after } = span ? inContext(item, span) : {};
  const hasMatch = (text) => !terms.length || matchesIn(text, terms).length > 0;
  // A whole text that is nearest has no part to mark.
  const isWhole = item.sentences && !before.trim() && !after.trim();
  if (words?.trim() && !isWhole && hasMatch(before + words + after)) {
    const inner = marked(words, terms);
    const mark = item.sentences ? element("mark", { className: "match" }, inner) : mentionMark(item.mention, inner);
    return { text: words, nodes: [...marked(before, terms), mark, ...marked(after, terms)] };
  }
  const slice = slicer(item.text, item.textStart);
  const whole = item.passage ?? { start: item.textStart ?? 0, end: item.length };
  const shown = withoutHidden(item, whole, slice);
  const text = excerptOf(shown.trim() && hasMatch(shown) ? shown : slice(whole.start, whole.end), terms);
  return { text, nodes: text ? marked(text, terms) : [item.id] };
}

function documentItem(item, query, terms = []) {
  const { mention } = item;
  const part = mention ?? item.passage;
  const sentences = item.sentences?.map((span) => span.join("-")).join(".");
  const href = address("document", { id: item.id, at: part?.start || "", search: query.search, sentences });
  const quote = quoteOf(item, terms);
  const facts = documentFacts(item, {
    withTopic: (part ?? item).topic !== query.topic,
    // With no excerpt, the link is the id already.
    withId: Boolean(quote.text),
    maxColumns: MAX_LISTED_COLUMNS,
    badge: mention && sentimentBadge(mention),
  });
  const text = element("p", { dir: "auto" }, element("a", { className: "excerpt", href }, quote.nodes));
  return element("li", { "data-id": item.id }, text, facts, actionBar("document", { ...item, excerpt: quote.text }));
}

/** Add a list to a view, and return the function that shows a set of choices in it. */
function addDocumentList(view, fixedTopic = null) {
  const filters = documentFilters(fixedTopic);
  const count = element("p", { className: "count", role: "status", tabIndex: -1 });
  const searchActions = element("div");
  const list = element("ul", { className: "documents" });
  const pager = element("div", { className: "pager" });
  const note = document.getElementById("holding-note").content.cloneNode(true);
  view.append(filters.root, count, note, searchActions, list, pager);

  function turnTo(page) {
    choose({ page });
    count.focus();
    count.scrollIntoView();
  }

  return async (choices) => {
    const query = filters.read(choices);
    const page = Math.max(1, Number.parseInt(choices.page) || 1);
    const { total, items } = await source.documents({ ...query, offset: (page - 1) * PAGE_SIZE, limit: PAGE_SIZE });
    const nPages = Math.ceil(total / PAGE_SIZE);
    // An edit or a refresh may have shortened the list since its address was made.
    if (page > Math.max(nPages, 1)) return choose({ page: nPages }, { replace: true });
    const terms = query.mode === "meaning" ? [] : searchTerms(query.search);
    count.textContent = total ? counted(total, "document") : "No document matches.";
    fill(searchActions, query.search && actionBar("search", query));
    fill(list, items.map((item) => documentItem(item, query, terms)));
    pager.hidden = nPages < 2;
    fill(
      pager,
      button("Previous", () => turnTo(page - 1), { disabled: page === 1 }),
      `Page ${page} of ${nPages.toLocaleString("en")}`,
      button("Next", () => turnTo(page + 1), { disabled: page === nPages }),
    );
  };
}

viewMakers.documents = (view) => addDocumentList(view);
