// A chart's frame: the plot, buttons that save it, and its facts as a table.

const PLOT_CONFIG = { responsive: true, displayModeBar: false, showTips: false };
const PLOT_FONT = { family: "system-ui, sans-serif", size: 13, color: "#1d2433" };

// A saved image is at least as wide as a slide needs, even if it is saved from a phone.
const MIN_IMAGE_WIDTH = 900;
const IMAGE_TITLE_HEIGHT = 44;

/** Escape users' text for Plotly, which reads some HTML in every label. A longer text than `width` is cut. */
function plotLabel(text, width = Infinity) {
  const characters = [...text];
  const shown = characters.length > width ? characters.slice(0, width - 1).join("") + "…" : text;
  return shown.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function dataTable({ title, columns, rows, grid = [] }) {
  const headings = columns.map((column) => element("th", { scope: "col", dir: "auto" }, column));
  const lines = rows.map(([heading, ...values], index) => {
    const cells = values.map((value) => element("td", {}, value));
    grid[index]?.shades.forEach((shade, column) => cells[column].style.setProperty("--shade", shade));
    const name = grid[index] ? element("a", { href: `#topic-${grid[index].topic}` }, heading) : heading;
    return element("tr", {}, element("th", { scope: "row", dir: "auto" }, name), cells);
  });
  const head = element("thead", {}, element("tr", {}, headings));
  return element("table", {}, element("caption", {}, title), head, element("tbody", {}, lines));
}

/** Download a plot as it is shown, with its title above it. */
function savePlot(plot, title, format) {
  const layout = structuredClone(plot.layout);
  layout.title = { text: plotLabel(title), x: 0.01, y: 1, yanchor: "top", pad: { t: 12 } };
  // Labels above the plot, such as a grid's headings, have widened its margin, and the title goes above them.
  const frame = plot.querySelector(".nsewdrag")?.getAttribute("y") ?? layout.margin.t;
  layout.margin = { ...layout.margin, t: Number(frame) + IMAGE_TITLE_HEIGHT };
  return Plotly.downloadImage(
    { data: plot.data, layout },
    {
      format,
      filename: title.replace(/[^\p{L}\p{N}]+/gu, "-").toLowerCase(),
      width: Math.max(plot.clientWidth, MIN_IMAGE_WIDTH),
      height: layout.height + IMAGE_TITLE_HEIGHT,
      scale: format === "png" ? 2 : 1,
    },
  );
}

/** Make an empty frame. Its `draw` takes a chart with the fields of `sections.Chart` in Python. */
function chartFrame() {
  let shown;
  const plot = element("div", { className: "plot", role: "img" });
  const note = element("figcaption", { className: "soft note" });
  const tableHolder = element("div", { className: "scroll", tabIndex: 0 });
  const grid = element("div", { className: "grid", tabIndex: 0 });
  const scrollHint = element("p", { className: "soft note" }, "Scroll sideways for the rest.");
  const showTable = () => fill(tableHolder, details.open && dataTable(shown));
  const details = element("details", { ontoggle: showTable }, element("summary", {}, "As a table"), tableHolder);
  const saveButtons = ["png", "svg"].map((format) => button(`Save as ${format.toUpperCase()}`, () => save(format)));
  const buttons = element("div", { className: "actions" }, saveButtons);

  function drawPlot(config, changes) {
    // Plotly changes what it is given, so it gets a copy.
    const { data, layout } = structuredClone(shown.figure);
    return Plotly.newPlot(plot, data, { ...layout, ...changes }, { ...PLOT_CONFIG, ...config });
  }

  async function save(format) {
    if (plot.hidden) await drawPlot({ responsive: false }, { width: MIN_IMAGE_WIDTH });
    savePlot(plot, shown.title, format);
  }

  async function draw(chart, config = {}) {
    shown = chart;
    const isGrid = chart.grid?.length > 0;
    plot.hidden = details.hidden = isGrid;
    grid.hidden = !isGrid;
    fill(grid, isGrid && dataTable(chart));
    scrollHint.hidden = grid.scrollWidth <= grid.clientWidth;
    plot.ariaLabel = chart.title;
    plot.style.height = `${chart.figure.layout.height}px`;
    note.textContent = chart.note ?? "";
    showTable();
    if (!isGrid) await drawPlot(config);
  }

  return { root: element("figure", {}, note, scrollHint, plot, grid, buttons, details), plot, draw };
}
