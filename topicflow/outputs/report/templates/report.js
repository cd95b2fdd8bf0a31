// Makes the report interactive. Users' text is only ever set as textContent, so that markup in it stays text.
"use strict";

const { figures, points } = JSON.parse(document.getElementById("content").textContent);

/** Return the elements that match a selector, as an array. */
function selectAll(selector, within = document) {
  return [...within.querySelectorAll(selector)];
}

/** Listen on every element that matches. A section that this report lacks has none. */
function listen(selector, eventName, handler) {
  for (const element of selectAll(selector)) {
    element.addEventListener(eventName, handler);
  }
}

/** Draw the named figure in an element. Plotly changes what it is given, so it gets a copy. */
function drawFigure(element, name) {
  const { data, layout } = structuredClone(figures[name]);
  return Plotly.react(element, data, layout, { responsive: true, displayModeBar: false, showTips: false });
}

// Topics

// A topic's name, keywords, description, subtopics and examples.
const SEARCHED_PARTS = "summary > :first-child, .more > [dir]";

/** Return a text in lower case and without accents, so that a search ignores both. */
function foldForSearch(text) {
  return text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
}

/** Show only the topics that contain every word of the query, and say how many do. */
function filterTopics(query) {
  const words = foldForSearch(query).split(/\s+/).filter(Boolean);
  const topics = selectAll(".topic");
  for (const topic of topics) {
    const parts = selectAll(SEARCHED_PARTS, topic).map((part) => part.textContent);
    const text = foldForSearch(parts.join(" "));
    topic.hidden = !words.every((word) => text.includes(word));
  }
  const matches = topics.filter((topic) => !topic.hidden);
  document.getElementById("found").textContent = words.length ? `${matches.length} of ${topics.length} topics` : "";
}

/** Open the topic that a link such as "#topic-3" points to, even if a search has hidden it. */
function openLinkedTopic(hash) {
  if (!/^#topic-\d+$/.test(hash)) return;
  const topic = document.querySelector(hash);
  if (!topic) return;
  topic.hidden = false;
  topic.open = true;
}

/** Choose a topic in the menu of another section, and scroll to that section. */
function chooseInMenu(menuId, topicId) {
  const menu = document.getElementById(menuId);
  menu.value = topicId;
  menu.dispatchEvent(new Event("change"));
  menu.closest("section").scrollIntoView();
  menu.focus({ preventScroll: true });
}

// Trends and groups

/** Show one topic's trend. An empty id brings back those that were shown at first. */
function showTrend(topicId) {
  const visible = figures.trends.data.map((trace) => (topicId ? String(trace.meta) === topicId : trace.visible));
  Plotly.restyle(document.querySelector("[data-figure=trends]"), { visible });
}

/** Redraw the grid of groups for another metadata column. */
function showBreakdown(figureName) {
  drawFigure(document.querySelector("#groups [data-figure]"), figureName);
}

// Reader

/** Show one long document, and hide the others. */
function showDocument(chosenIndex) {
  selectAll(".reading").forEach((element, index) => {
    element.hidden = index !== chosenIndex;
  });
}

/** Scroll a document's text to the segment that a button of its ribbon stands for. */
function scrollToSegment(button) {
  const pages = button.closest(".reading").querySelector(".pages");
  pages.scrollTop = pages.children[button.value].offsetTop;
}

// Map

const map = document.querySelector("[data-figure=map]");
const ARROW_KEY_STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

// The circle round the selected point. It is sized in pixels, so it stays round at any width.
const RING = { type: "circle", xsizemode: "pixel", ysizemode: "pixel", x0: -9, x1: 9, y0: -9, y1: 9 };

// An index into `points`, or -1 before any is selected.
let selectedIndex = -1;

/** Tell whether a point belongs to the topic in the map's menu. All do if none is chosen. */
function isHighlighted(point) {
  const chosenTopic = document.getElementById("map-topic").value;
  return chosenTopic === "" || chosenTopic === String(point.topic);
}

/** Fade the points of every topic but the chosen one. */
function highlightChosenTopic() {
  const opacities = points.map((point) => (isHighlighted(point) ? 0.8 : 0.08));
  Plotly.restyle(map, { "marker.opacity": [opacities] });
}

/** Put a ring round a point, and show its topic and text below the map. */
function selectPoint(index) {
  selectedIndex = index;
  const point = points[index];

  const link = document.createElement("a");
  link.href = `#topic-${point.topic}`;
  link.textContent = document.querySelector(`#topic-${point.topic} .name`).textContent;
  const quote = document.createElement("blockquote");
  quote.textContent = `${point.text} (${point.id})`;
  document.getElementById("picked").replaceChildren(link, quote);

  Plotly.relayout(map, { shapes: [{ ...RING, xanchor: point.x, yanchor: point.y }] });
}

/** Select the next or the previous highlighted point, if the key is an arrow. */
function stepThroughPoints(event) {
  const step = ARROW_KEY_STEPS[event.key];
  const indices = [...points.keys()].filter((index) => isHighlighted(points[index]));
  if (!step || !indices.length) return;
  event.preventDefault();
  const position = indices.indexOf(selectedIndex) + step;
  selectPoint(indices.at(position % indices.length));
}

/** Tell whether two rectangles overlap. */
function overlaps(a, b) {
  return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
}

/** Hide each label that would cover another or run off the edge. Larger topics come first, so they keep theirs. */
function hideCrowdedLabels() {
  const keptBoxes = [];
  for (const label of selectAll(".annotation", map)) {
    label.style.display = "";
    const box = label.getBoundingClientRect();
    const frame = map.getBoundingClientRect();
    const runsOffEdge = box.left < frame.left || box.right > frame.right;
    if (runsOffEdge || keptBoxes.some((kept) => overlaps(box, kept))) {
      label.style.display = "none";
    } else {
      keptBoxes.push(box);
    }
  }
}

// Start

/** Draw every figure. Then listen to the map's Plotly events, which exist only once it is drawn. */
async function drawAllFigures() {
  const drawings = selectAll("[data-figure]").map((element) => drawFigure(element, element.dataset.figure));
  await Promise.all(drawings);
  map.on("plotly_click", (event) => selectPoint(event.points[0].pointIndex));
  map.on("plotly_afterplot", hideCrowdedLabels);
  hideCrowdedLabels();
  // Tells a program that drives the page that it is ready.
  document.body.dataset.drawn = "true";
}

listen("#search", "input", (event) => filterTopics(event.target.value));
listen("[data-choose]", "click", (event) => chooseInMenu(event.target.dataset.choose, event.target.value));
listen("#trend-topic", "change", (event) => showTrend(event.target.value));
listen("#column", "change", (event) => showBreakdown(event.target.value));
listen("#reading", "change", (event) => showDocument(Number(event.target.value)));
listen(".ribbon button", "click", (event) => scrollToSegment(event.target));
listen("#map-topic", "change", highlightChosenTopic);
map.addEventListener("keydown", stepThroughPoints);
document.addEventListener("click", (event) => openLinkedTopic(event.target.closest("a")?.hash));

openLinkedTopic(location.hash);
drawAllFigures();
