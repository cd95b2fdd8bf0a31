// The list of topics with its search, and the scripted parts of each topic's view.

/** Return all that the page says about a topic in the user's own words. */
function topicWords(topic) {
  const description = document.querySelector(`#topic-${topic.id} .description`)?.textContent ?? "";
  return [topic.name, ...topic.keywords, ...topic.subtopics.map(({ name }) => name), description].join(" ");
}

/** Show only the topics that match a search, or have documents that do, with the best match first. */
async function filterTopics(lines, search) {
  const terms = searchTerms(search);
  const isSearching = Boolean(search?.trim());
  const found = isSearching ? await source.documents({ search, offset: 0, limit: 0 }) : { total: 0, topicCounts: {} };
  const ranked = lines.map((line) => {
    const topic = topicById.get(Number(line.dataset.topic));
    const nDocuments = found.topicCounts[topic.id] ?? 0;
    const link = line.querySelector(".matches");
    link.hidden = !nDocuments;
    link.href = address("documents", { topic: topic.id, search });
    link.textContent = `Found in ${counted(nDocuments, "document")}`;
    const isDescribed = meets(searchable(topicWords(topic)), terms);
    line.hidden = isSearching && !nDocuments && !isDescribed;
    return { line, nDocuments, isDescribed, isNamed: meets(searchable(topic.name), terms) };
  });
  ranked.sort((a, b) => b.isNamed - a.isNamed || b.nDocuments - a.nDocuments || b.isDescribed - a.isDescribed);
  for (const { line } of ranked) line.parentElement.append(line);
  const nShown = lines.filter((line) => !line.hidden).length;
  const documents = element("a", { href: address("documents", { search }) }, counted(found.total, "document"));
  const summary = [`${nShown} of ${counted(lines.length, "topic")}`, found.total > 0 && [", and ", documents]].flat();
  fill(document.getElementById("found"), isSearching && summary);
  document.getElementById("searched").hidden = !isSearching;
}

viewMakers.topics = (view) => {
  const lines = [...view.querySelectorAll(".topic")];
  const box = document.getElementById("search");
  chooseByTyping(box, "search");
  return (choices) => {
    setValue(box.labels[0], choices.search);
    return filterTopics(lines, choices.search);
  };
};

/** Draw one topic's trend, low and with no name on it, since the view's heading has that. */
function drawOwnTrend(frame, topic) {
  const chart = trendChart([topic], frame.root.clientWidth);
  chart.figure.layout.annotations = [];
  chart.figure.layout.margin.t = 8;
  chart.figure.layout.height = PANEL_HEIGHT;
  return frame.draw(chart);
}

viewMakers.topic = (view) => {
  const topic = topicById.get(Number(view.id.replace("topic-", "")));
  view.querySelector(".actions").replaceWith(actionBar("topic", topic));
  const frame = content.trends?.topics[topic.id] && chartFrame();
  if (frame) view.append(element("h3", {}, `Its share by ${content.trends.period}`), frame.root);
  view.append(element("h3", {}, content.showsMentions && !content.byPassage ? "What is said of it" : "Its documents"));
  const showDocuments = addDocumentList(view, topic);
  return (choices) => Promise.all([frame && drawOwnTrend(frame, topic), showDocuments(choices)]);
};
