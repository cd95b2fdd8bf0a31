// The views whose charts are drawn in Python, by sections.py.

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
    frame.plot.on("plotly_treemapclick", openTile);
  };
}

for (const id of Object.keys(content.charts)) {
  viewMakers[id] = makeSectionView;
}

/** List each theme's topics as links, for the keyboard and for the names that their tiles have no room for. */
function themeList() {
  const entries = content.themes.flatMap((theme) => {
    const links = countedTopics.filter((topic) => topic.theme === theme.id).map((topic) => topicLink(topic.id));
    return [element("dt", { dir: "auto" }, theme.name), element("dd", { className: "links" }, links)];
  });
  return element("dl", {}, entries);
}

viewMakers.themes = (view) => {
  const show = makeSectionView(view);
  view.append(themeList());
  return show;
};
