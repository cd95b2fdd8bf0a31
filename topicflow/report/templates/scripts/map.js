// The map: zooming, picking a point by mouse or keyboard, and selecting many.

const ZOOM_STEP = 1.7;
const PICKING_HINT = "Choose a point to read it. On the map, the arrow keys step through the points, and + and − zoom.";
const ARROW_KEY_STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

// The circle round the picked point. It is sized in pixels, so it stays round at any zoom.
const RING = { type: "circle", xsizemode: "pixel", ysizemode: "pixel", x0: -9, x1: 9, y0: -9, y1: 9 };

function describePoint(point) {
  const link = element("a", { href: address("document", { id: point.id, at: point.start }) }, "Open the document");
  const quote = coloured(element("blockquote", { dir: "auto" }, point.text || point.id), point.topic);
  return [element("p", {}, element("b", {}, topicLink(point.topic))), quote, link, actionBar("point", point)];
}

function describeSelection(points) {
  const ids = [...new Set(points.map((point) => point.topic))];
  const sizes = ids.map((id) => [id, points.filter((point) => point.topic === id).length]).sort((a, b) => b[1] - a[1]);
  const lines = sizes.map(([id, size]) => element("div", {}, topicLink(id), ` ${size}`));
  const count = element("p", { className: "count" }, `${counted(points.length, "text")} selected`);
  return [count, actionBar("selection", points), ...lines];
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
    const toolbar = element("div", { className: "toolbar" }, buttons, this.lasso);
    view.append(
      element("div", { className: "controls" }, this.topicMenu, toolbar, this.level),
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
    this.showHint(PICKING_HINT);
    const chart = mapChart(this.points, this.highlighted, this.plot.clientWidth);
    await this.frame.draw(chart, { scrollZoom: true, doubleClick: false });
    this.plot.on("plotly_click", (event) => this.pick(this.points[event.points[0].pointIndex]));
    this.plot.on("plotly_selected", (event) => this.select(event?.points ?? []));
    this.plot.on("plotly_relayout", () => this.placeLabels());
    await this.placeLabels();
  }

  showHint(hint) {
    this.panel.className = "soft";
    this.panel.textContent = hint;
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
    const colours = this.points.map((point) => colourAt(level, point));
    return Plotly.update(this.plot, { "marker.color": [colours] }, { annotations });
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
    const isOutside = ([axis, [low, high]]) => point[axis] < low || point[axis] > high;
    if (Object.entries(this.ranges()).some(isOutside)) this.zoom(1);
  }

  setSelecting(isOn) {
    this.lasso.ariaPressed = String(isOn);
    Plotly.update(this.plot, { selectedpoints: null }, { dragmode: isOn ? "lasso" : "pan", selections: [] });
    this.showHint(isOn ? "Draw round some points." : PICKING_HINT);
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
