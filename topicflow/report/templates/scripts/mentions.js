// Mentions: the menu that filters by them, and their words, marked in a list and in a document.

const SENTIMENT_LABELS = { negative: "Complaint", positive: "Praise", mixed: "Mixed", neutral: "Neutral" };

// The characters that a list shows on each side of a mention.
const MENTION_CONTEXT = 140;

/** Return the options of the menu that filters by mentions. A topic's own list begins with all of its mentions. */
function mentionOptions(topic) {
  const sentiments = [["negative", "Complaints"], ["positive", "Praise"], ["mixed", "Mixed"], ["neutral", "Neutral"]];
  const mentions = [["any", "All mentions"], ...(content.hasOpinions ? sentiments : [])];
  if (!topic) return [["none", "By main topic"], ...mentions];
  const own = ["none", content.byPassage ? "Its passages" : "As main topic"];
  return topic.mentions && !content.byPassage ? [...mentions, own] : [own, ...mentions];
}

/** Return a document's best mention of those that a query asks for, if it has any. */
function soughtMention(doc, { topic, mention: sentiment }) {
  const isSought = (mention) => (topic ?? mention.topic) === mention.topic && ["any", mention.sentiment].includes(sentiment);
  return doc.mentions.filter(isSought).sort((a, b) => b.score - a.score)[0];
}

/** Return the `words` of a span of a document or of a list's item, and the text `before` and `after` them. */
function inContext(doc, { start, end }) {
  const slice = slicer(doc.text, doc.textStart);
  const shown = (from, to) => withoutHidden(doc, { start: from, end: to }, slice).replace(/\s+/g, " ");
  const from = Math.max(doc.passage?.start ?? 0, start - MENTION_CONTEXT);
  const to = Math.min(doc.passage?.end ?? doc.length, end + MENTION_CONTEXT);
  const before = from === start - MENTION_CONTEXT ? shown(from, start).replace(/^(\S* )?/, "…") : shown(from, start);
  const after = to === end + MENTION_CONTEXT ? shown(end, to).replace(/( \S*)?$/, "…") : shown(end, to);
  return { before, words: shown(start, end), after };
}

function mentionMark({ topic, sentiment }, children) {
  const className = `mention ${(content.hasOpinions && sentiment) || "neutral"}`;
  return element("mark", { className, title: topicName(topic) }, children);
}

/** Return a mention in a document. The style sheet puts its topic's name after it, which is thus no part of the text. */
function labelledMention(mention, children, colours) {
  const mark = coloured(mentionMark(mention, children), mention.topic, colours);
  if (!content.byPassage) mark.dataset.label = topicName(mention.topic);
  return mark;
}

function sentimentBadge({ sentiment }) {
  const label = content.hasOpinions && SENTIMENT_LABELS[sentiment];
  return label && element("span", { className: `badge ${sentiment}` }, label);
}

/** Return a heading and a list of all that a document mentions. */
function mentionList(doc, colours) {
  const items = doc.mentions.map((mention) => {
    const { words } = inContext(doc, mention);
    const quote = words.trim() && element("q", { dir: "auto" }, excerptOf(words));
    const said = [topicLink(mention.topic, colours), " ", sentimentBadge(mention), " ", quote];
    return element("li", {}, said, actionBar("mention", { doc, mention }));
  });
  const nothing = element("p", { className: "soft" }, "It mentions no topic.");
  return [element("h3", {}, "What it mentions"), items.length ? element("ul", { className: "mentions" }, items) : nothing];
}
