// The map: zooming, picking a point by mouse or keyboard, and selecting many.

const ZOOM_STEP = 1.7;
const MAP_MARGIN = 0.08;
const ARROW_KEY_STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

// The circle round the picked point. It is sized in pixels, so it stays round at any zoom.
const RING = { type: "circle", xsizemode: "pixel", ysizemode: "pixel", x0: -9, x1: 9, y0: -9, y1: 9 };

/** Return the range of one axis that holds some points, with a margin. */
function rangeOf(points, axis, leastMargin = 0.05) {
  const values = points.length ? points.map((point) => point[axis]) : [0];
  const low = Math.min(...values);
  const high = Math.max(...values);
  const margin = Math.max(leastMargin, MAP_MARGIN * (high - low));
  return [low - margin, high + margin];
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
    hovertext: points.map((point) => `<b>${plotLabel(topicName(point.topic), 45)}</b><br>${plotLabel(point.text || point.id, 50)}`),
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
  const rows = groupsAt("topics", points).map(([name, members]) => [name, themeOf(members[0]).name, `${members.length}`]);
  return { title: "Map of the topics", figure: { data: [dots], layout }, columns: ["Topic", "Theme", "Points"], rows };
}

function describePoint(point) {
  const link = element("a", { href: address("document", { id: point.id, at: point.start }) }, "Open the document");
  const quote = coloured(element("blockquote", { dir: "auto" }, point.text || point.id), point.topic);
  return [element("p", {}, element("b", {}, topicLink(point.topic))), quote, link];
}

function describeSelection(points) {
  const ids = [...new Set(points.map((point) => point.topic))];
  const sizes = ids.map((id) => [id, points.filter((point) => point.topic === id).length]).sort((a, b) => b[1] - a[1]);
  const lines = sizes.map(([id, size]) => element("div", {}, topicLink(id), ` ${size}`));
  return [element("p", { className: "count" }, `${counted(points.length, "text")} selected`), actionBar("selection", points), ...lines];
}

class MapView {
  constructor(view) {
    this.frame = chartFrame();
    this.plot = this.frame.plot;
    Object.assign(this.plot, { role: "application", tabIndex: 0, onkeydown: (event) => this.onKey(event) });
    this.panel = element("div", { id: "picked", role: "status" });
    this.level = element("span", { className: "soft note" });
    this.topicMenu = menu("Show", [["", "All topics"], ...topicOptions(countedTopics)], (topic) => choose({ topic }));
    this.lasso = button("Select", () => this.setSelecting(this.lasso.ariaPressed !== "true"));
    const buttons = [
      button("+", () => this.zoom(ZOOM_STEP), { "aria-label": "Zoom in" }),
      button("−", () => this.zoom(1 / ZOOM_STEP), { "aria-label": "Zoom out" }),
      button("Whole map", () => this.showRanges(rangeOf(this.points, "x"), rangeOf(this.points, "y"))),
    ];
    view.append(
      element("div", { className: "controls" }, this.topicMenu, element("div", {}, buttons.flatMap((made) => [made, " "]), this.lasso), this.level),
      element("div", { className: "map" }, this.frame.root, this.panel),
    );
  }

  async show(choices) {
    setValue(this.topicMenu, choices.topic);
    const chosen = this.topicMenu.control.value;
    // Coming back from a document finds the map as it was left.
    if (chosen === this.chosen) return Plotly.Plots.resize(this.plot);
    this.points ??= await source.points();
    this.chosen = chosen;
    this.highlighted = this.points.filter((point) => chosen === "" || chosen === String(point.topic));
    this.picked = null;
    this.lasso.ariaPressed = "false";
    this.panel.className = "soft";
    this.panel.textContent = "Choose a point to read it. On the map, the arrow keys step through the points, and + and − zoom.";
    await this.frame.draw(mapChart(this.points, this.highlighted, this.plot.clientWidth), { scrollZoom: true, doubleClick: false });
    this.plot.on("plotly_click", (event) => this.pick(this.points[event.points[0].pointIndex]));
    this.plot.on("plotly_selected", (event) => this.select(event?.points ?? []));
    this.plot.on("plotly_relayout", () => this.placeLabels());
    await this.placeLabels();
  }

  ranges() {
    return { x: this.plot.layout.xaxis.range, y: this.plot.layout.yaxis.range };
  }

  showRanges(x, y) {
    return Plotly.relayout(this.plot, { "xaxis.range": x, "yaxis.range": y });
  }

  placeLabels() {
    const sight = { ...this.ranges(), width: this.plot.clientWidth, height: this.plot.clientHeight };
    const [left, right] = rangeOf(this.points, "x");
    const isZoomed = sight.x[1] - sight.x[0] < 0.8 * (right - left);
    const chosenTopic = this.chosen === "" ? null : topicById.get(Number(this.chosen));
    const { level, annotations } = mapLabels(this.points, sight, { isZoomed, chosenTopic });
    this.level.textContent = `Labels: ${level}`;
    return Plotly.update(this.plot, { "marker.color": [this.points.map((point) => colourAt(level, point))] }, { annotations });
  }

  /** Zoom by a factor, with a point in the middle: by default the picked one, or else what is there now. */
  zoom(factor, middle = this.picked) {
    const [x, y] = Object.entries(this.ranges()).map(([axis, [low, high]]) => {
      const centre = middle?.[axis] ?? (low + high) / 2;
      const reach = (high - low) / 2 / factor;
      return [centre - reach, centre + reach];
    });
    return this.showRanges(x, y);
  }

  pick(point) {
    this.picked = point;
    this.panel.className = "filled";
    fill(this.panel, describePoint(point));
    // On a phone the text lies over the foot of the screen, so the map moves up out of its way.
    if (getComputedStyle(this.panel).position === "sticky") this.plot.scrollIntoView();
    Plotly.relayout(this.plot, { shapes: [{ ...RING, xanchor: point.x, yanchor: point.y }] });
    const isOutOfSight = Object.entries(this.ranges()).some(([axis, [low, high]]) => point[axis] < low || point[axis] > high);
    if (isOutOfSight) this.zoom(1);
  }

  setSelecting(isOn) {
    this.lasso.ariaPressed = String(isOn);
    Plotly.update(this.plot, { selectedpoints: null }, { dragmode: isOn ? "lasso" : "pan", selections: [] });
    this.panel.className = "soft";
    this.panel.textContent = isOn ? "Draw round some points." : "Choose a point to read it.";
  }

  select(selected) {
    if (!selected.length) return;
    this.panel.className = "filled";
    fill(this.panel, describeSelection(selected.map(({ pointIndex }) => this.points[pointIndex])));
  }

  onKey(event) {
    const step = ARROW_KEY_STEPS[event.key];
    const factor = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey || !this.highlighted.length) return;
    if (step) {
      this.pick(this.highlighted.at((this.highlighted.indexOf(this.picked) + step) % this.highlighted.length));
    } else if (factor) {
      this.zoom(factor);
    } else if (event.key === "Enter" && this.picked) {
      location.hash = address("document", { id: this.picked.id, at: this.picked.start });
    } else {
      return;
    }
    event.preventDefault();
  }
}

viewMakers.map = (view) => {
  const map = new MapView(view);
  return (choices) => map.show(choices);
};
