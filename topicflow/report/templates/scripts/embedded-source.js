// The source of documents that the single file has within it. A server's source gives the same answers.
//
// searchModes    "words", and "meaning" if it can.
// sorts          Optional. More orders for the list, as {key: label}.
// documents({topic, subtopic, search, mode, sort, from, to, fit, column, value, mention, offset, limit})
//                One page of a list: {total, topicCounts, items}. Any key but `offset` and `limit` may be absent.
//                `sort` is "typical", "doubtful", "newest" or "oldest"; `fit` is "clear" or "unclear"; `from` and `to`
//                are days, inclusive. `topicCounts` has the number of matching documents by topic id. An item has
//                id, topic, score, confident, date, meta, length, hidden, nTopics, and its `text` from `textStart`.
//                It may have the `passage` or the `mention` to quote, and in a search `nPassages` that were found.
//                In a search by meaning, `sentences` has the [start, end] of the nearest ones.
//                In a search, `topic` must be met by a passage or mention that is found, or else by the document.
//                With `mention`, which is a sentiment or "any", a document must mention `topic`, or any topic, so.
// document(id)   What `documents.read_documents` gives in Python, or null. Offsets count code points.
// points()       What `documents.map_points` gives in Python.

const ORDERS = {
  typical: (a, b) => b.fit - a.fit,
  doubtful: (a, b) => a.fit - b.fit,
  newest: (a, b) => (b.doc.date ?? "").localeCompare(a.doc.date ?? ""),
  oldest: (a, b) => (a.doc.date ?? "9999").localeCompare(b.doc.date ?? "9999"),
};

function readEmbeddedDocuments() {
  const { fields, rows } = JSON.parse(document.getElementById("embedded").textContent);
  return rows.map((row) => {
    const doc = Object.fromEntries(fields.map((name, index) => [name, row[index]]));
    if (!doc.segments.length) doc.segments = [{ start: 0, end: doc.length, topic: doc.topic }];
    doc.mentions = doc.mentions.map(([topic, start, end, score, sentiment]) => ({ topic, start, end, score, sentiment }));
    return doc;
  });
}

/** Return a function that slices a text by code points, as Python does. The text may be one from `textStart` on. */
function slicer(text, textStart = 0) {
  const characters = /[\u{10000}-\u{10ffff}]/u.test(text) ? [...text] : null;
  return (start, end) => {
    const bounds = [start, end].map((offset) => Math.max(0, offset - textStart));
    return characters ? characters.slice(...bounds).join("") : text.slice(...bounds);
  };
}

/** Return a part of a document as pieces of text, each with the `kind` of hidden span that it is, if it is one. */
function piecesOf(doc, { start, end }, slice = slicer(doc.text, doc.textStart)) {
  const pieces = [];
  for (const span of doc.hidden.filter((span) => span.end > start && span.start < end)) {
    const from = Math.max(start, span.start);
    const to = Math.min(end, span.end);
    pieces.push({ start, text: slice(start, from) });
    pieces.push({ start: from, text: slice(from, to), kind: span.kind, standIn: span.stand_in });
    start = to;
  }
  return [...pieces, { start, text: slice(start, end) }];
}

function withoutHidden(doc, span, slice) {
  return piecesOf(doc, span, slice).map((piece) => (piece.kind ? piece.standIn || " " : piece.text)).join("");
}

/** Return what a search finds in a document: its passages or mentions that meet the terms, or else itself. */
function hitsIn(doc, terms) {
  const parts = content.byMention ? doc.mentions : doc.segments;
  let slice;
  // A text's words are worked out at the first search, and kept.
  const isHit = (part) => meets((part.words ??= searchable((slice ??= slicer(doc.text))(part.start, part.end))), terms);
  if (content.byPassage) return parts.filter(isHit);
  if (!meets((doc.words ??= searchable(doc.text)), terms)) return [];
  const found = parts.length > 1 ? parts.filter(isHit) : [];
  return found.length ? found : [doc];
}

function passesFilters(doc, query) {
  const parts = content.byPassage ? [doc, ...doc.segments] : [doc];
  if (query.subtopic !== undefined && !parts.some((part) => part.subtopic === query.subtopic)) return false;
  if (query.fit && doc.confident !== (query.fit === "clear")) return false;
  if (query.value && !doc.meta[query.column]?.includes(query.value)) return false;
  if (!query.from && !query.to) return true;
  if (!doc.date) return false;
  // A date may be only a year or a month.
  const day = doc.date.slice(0, "YYYY-MM-DD".length);
  return day >= (query.from ?? "").slice(0, day.length) && day <= (query.to ?? "9999-12-31");
}

/** Return how a document meets a query: its `hits`, which are itself or parts of it, and its `fit`. Or else null. */
function matchDocument(doc, query, terms) {
  if (!passesFilters(doc, query)) return null;
  const search = query.search?.trim();
  const isFound = Boolean(search) && doc.id !== search;
  let hits = content.byPassage ? doc.segments : [doc];
  if (isFound) hits = content.withText ? hitsIn(doc, terms) : [];
  if (query.mention) {
    const mention = soughtMention(doc, query);
    return mention && hits.length ? { doc, hits, fit: mention.score, mention } : null;
  }
  if (query.topic === undefined) return hits.length ? { doc, hits, isFound, fit: doc.score } : null;
  hits = hits.filter(({ topic }) => topic === query.topic);
  const fit = content.byPassage ? new Map(topicShares(doc)).get(query.topic) : doc.score;
  return hits.length ? { doc, hits, isFound, fit } : null;
}

/** Return the passage that stands for some: the longest, and of the document's own topic if there is one. */
function typicalPassage(doc, passages) {
  // Of a document that was cut, it is one that the file holds.
  const rank = ({ start, end, topic }) => [start < doc.text.length, topic === doc.topic, end - start];
  const compare = (a, b) => rank(b).map((value, index) => value - rank(a)[index]).find(Boolean) ?? 0;
  return [...passages].sort(compare)[0];
}

function listItem({ doc, hits, isFound, mention }) {
  const { id, topic, score, confident, date, meta, text, length, hidden } = doc;
  const item = { id, topic, score, confident, date, meta, text, length, hidden, nTopics: doc.mentions.length };
  if (mention || hits[0] === doc) return { ...item, mention };
  if (content.byMention) return { ...item, mention: hits[0] };
  return isFound ? { ...item, passage: hits[0], nPassages: hits.length } : { ...item, passage: typicalPassage(doc, hits) };
}

function embeddedSource() {
  let parsed;
  const allDocuments = () => (parsed ??= readEmbeddedDocuments());
  return {
    searchModes: ["words"],
    async documents(query) {
      const terms = searchTerms(query.search);
      const matches = allDocuments().map((doc) => matchDocument(doc, query, terms)).filter(Boolean);
      const topicCounts = {};
      for (const { hits } of matches) {
        for (const topic of new Set(hits.map((hit) => hit.topic))) {
          topicCounts[topic] = (topicCounts[topic] ?? 0) + 1;
        }
      }
      matches.sort(ORDERS[query.sort] ?? ORDERS.typical);
      const page = matches.slice(query.offset, query.offset + query.limit);
      return { total: matches.length, topicCounts, items: page.map(listItem) };
    },
    document: async (id) => allDocuments().find((doc) => doc.id === id) ?? null,
    points: async () => content.points,
  };
}
