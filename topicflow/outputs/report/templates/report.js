"use strict";
const { figures, points } = JSON.parse(document.getElementById("content").textContent);
const one = (selector) => document.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const on = (selector, event, react) => all(selector).forEach((element) => element.addEventListener(event, react));

function draw(element, name) {
  const { data, layout } = structuredClone(figures[name]);
  return Plotly.react(element, data, layout, { responsive: true, displayModeBar: false, showTips: false });
}

function openTopic(hash) {
  if (!/^#topic-\d+$/.test(hash) || !one(hash)) return;
  one(hash).hidden = false;
  one(hash).open = true;
}

on("#search", "input", ({ target }) => {
  const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const words = folded(target.value).split(/\s+/).filter(Boolean);
  const searched = "summary > :first-child, .more > [dir]";
  for (const topic of all(".topic")) {
    const text = folded(all(searched, topic).map((part) => part.textContent).join(" "));
    topic.hidden = !words.every((word) => text.includes(word));
  }
  one("#found").textContent = words.length ? `${all(".topic:not([hidden])").length} of ${all(".topic").length} topics` : "";
});

document.addEventListener("click", ({ target }) => openTopic(target.closest("a")?.hash));
openTopic(location.hash);

on("[data-choose]", "click", ({ target }) => {
  const chooser = document.getElementById(target.dataset.choose);
  chooser.value = target.value;
  chooser.dispatchEvent(new Event("change"));
  chooser.closest("section").scrollIntoView();
  chooser.focus({ preventScroll: true });
});

on("#trend-topic", "change", ({ target }) => {
  const visible = figures.trends.data.map((trace) => (target.value ? `${trace.meta}` === target.value : trace.visible));
  Plotly.restyle(one("[data-figure=trends]"), { visible });
});

on("#column", "change", ({ target }) => draw(one("#groups [data-figure]"), target.value));

on("#reading", "change", ({ target }) => all(".reading").forEach((reading, at) => (reading.hidden = `${at}` !== target.value)));

on(".ribbon button", "click", ({ target }) => {
  const pages = target.closest(".reading").querySelector(".pages");
  pages.scrollTop = pages.children[target.value].offsetTop;
});

const map = one("[data-figure=map]");
const isShown = (point) => ["", `${point.topic}`].includes(one("#map-topic").value);
let picked = -1;

// Only ever textContent, so that markup in a document stays text.
function pick(at) {
  picked = at;
  const { topic, id, text, x, y } = points[at];
  const link = Object.assign(document.createElement("a"), { href: `#topic-${topic}` });
  link.textContent = one(`#topic-${topic} .name`).textContent;
  const quote = Object.assign(document.createElement("blockquote"), { textContent: `${text} (${id})` });
  one("#picked").replaceChildren(link, quote);
  const ring = { type: "circle", xsizemode: "pixel", ysizemode: "pixel", x0: -9, x1: 9, y0: -9, y1: 9 };
  Plotly.relayout(map, { shapes: [{ ...ring, xanchor: x, yanchor: y }] });
}

// Larger topics keep their labels; one that would cover another, or run off the edge, is left out.
function tidyLabels() {
  const kept = [];
  for (const label of all(".annotation", map)) {
    label.style.display = "";
    const box = label.getBoundingClientRect();
    const covers = (other) => box.left < other.right && other.left < box.right && box.top < other.bottom && other.top < box.bottom;
    const frame = map.getBoundingClientRect();
    if (box.left < frame.left || box.right > frame.right || kept.some(covers)) label.style.display = "none";
    else kept.push(box);
  }
}

on("#map-topic", "change", () => Plotly.restyle(map, { "marker.opacity": [points.map((point) => (isShown(point) ? 0.8 : 0.08))] }));

map.addEventListener("keydown", (event) => {
  const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  const shown = [...points.keys()].filter((at) => isShown(points[at]));
  if (!step || !shown.length) return;
  event.preventDefault();
  pick(shown.at((shown.indexOf(picked) + step) % shown.length));
});

Promise.all(all("[data-figure]").map((element) => draw(element, element.dataset.figure))).then(() => {
  map.on("plotly_click", (event) => pick(event.points[0].pointIndex));
  map.on("plotly_afterplot", tidyLabels);
  tidyLabels();
  document.body.dataset.drawn = "true";
});
