// The map's figure: a dot for each text, with all but the highlighted ones faded.

// The share of the points' extent that is left free on each side.
const MAP_MARGIN = 0.08;

/** Return the range of one axis that holds some points, with a margin. */
function rangeOf(points, axis, leastMargin = 0.05) {
  const values = points.length ? points.map((point) => point[axis]) : [0];
  const low = Math.min(...values);
  const high = Math.max(...values);
  const margin = Math.max(leastMargin, MAP_MARGIN * (high - low));
  return [low - margin, high + margin];
}

function pointHoverText(point) {
  return `<b>${plotLabel(topicName(point.topic), 45)}</b><br>${plotLabel(point.text || point.id, 50)}`;
}

function mapChart(points, highlighted, width) {
  const style = (name) => points.map((point) => topicById.get(point.topic)[name]);
  const isHighlighted = new Set(highlighted);
  const dots = {
    x: points.map((point) => point.x),
    y: points.map((point) => point.y),
    mode: "markers",
    marker: {
      color: style("colour"),
      symbol: style("shape"),
      size: width < 500 ? 5 : 7,
      opacity: points.map((point) => (isHighlighted.has(point) ? 0.8 : 0.12)),
      line: { width: 0 },
    },
    hovertext: points.map(pointHoverText),
    hoverinfo: "text",
  };
  // One topic is shown with its neighbours round it.
  const leastMargin = highlighted.length < points.length ? 0.25 : 0.05;
  const layout = {
    height: Math.round(Math.max(320, Math.min(innerHeight - 300, 1.2 * width))),
    margin: { l: 0, r: 0, t: 0, b: 0 },
    font: PLOT_FONT,
    hovermode: "closest",
    hoverlabel: { align: "left" },
    dragmode: "pan",
    xaxis: { visible: false, range: rangeOf(highlighted, "x", leastMargin) },
    yaxis: { visible: false, range: rangeOf(highlighted, "y", leastMargin) },
  };
  const groups = groupsAt("topics", points);
  const rows = groups.map(([name, members]) => [name, themeOf(members[0]).name, `${members.length}`]);
  return { title: "Map of the topics", figure: { data: [dots], layout }, columns: ["Topic", "Theme", "Points"], rows };
}
