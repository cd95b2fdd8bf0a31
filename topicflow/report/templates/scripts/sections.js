// The views whose charts are drawn in Python, by sections.py.

// A treemap can name its topics if it has about this many pixels of width for each.
const WIDTH_PER_TILE = 45;

/** Open a topic when its tile is clicked. Any other tile is left to Plotly, which enlarges it. */
function openTile(event) {
  const [kind, id] = event.points[0].id.split(" ");
  if (kind !== "topic") return true;
  location.hash = `#topic-${id}`;
  return false;
}

function makeSectionView(view) {
  const charts = content.charts[view.id];
  const options = charts.map((chart, index) => [index, chart.title]);
  const chartMenu = menu("Show", options, (chart) => choose({ chart }));
  const frame = chartFrame();
  view.append(element("div", { className: "controls", hidden: charts.length < 2 }, chartMenu), frame.root);
  return async (choices) => {
    setValue(chartMenu, choices.chart);
    await frame.draw(charts[chartMenu.control.value]);
    frame.plot.on?.("plotly_treemapclick", openTile);
  };
}

for (const id of Object.keys(content.charts)) {
  viewMakers[id] = makeSectionView;
}

/** Return a card for each theme, with the name and the share of each of its topics. */
function themeCards() {
  const largest = Math.max(...countedTopics.map(({ share }) => share));
  const shown = (share) => (largest < 0.1 ? `${(100 * share).toFixed(1)}%` : percent(share));
  const cards = content.themes.map((theme) => {
    const topics = countedTopics.filter((topic) => topic.theme === theme.id);
    const lines = topics.flatMap(({ id, share }) => {
      const bar = coloured(element("span", { className: "bar" }), id);
      bar.style.width = `${(100 * share) / largest}%`;
      return [topicLink(id), element("span", { className: "soft" }, shown(share)), bar];
    });
    // Shares of documents that mention a topic do not add up.
    const total = element("b", {}, !content.byMention && shown(topics.reduce((sum, { share }) => sum + share, 0)));
    return element("div", { className: "theme" }, element("h3", { dir: "auto" }, theme.name), total, element("span"), lines);
  });
  return element("div", { className: "themes" }, cards);
}

viewMakers.themes = (view) => {
  const hasRoom = countedTopics.length * WIDTH_PER_TILE <= view.clientWidth;
  const show = hasRoom ? makeSectionView(view) : undefined;
  view.append(themeCards());
  return show;
};
