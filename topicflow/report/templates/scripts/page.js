// What every other script uses: the page's content, the hooks, and ways to make elements.
// Users' text only ever becomes text nodes, so markup in it stays text.

const content = JSON.parse(document.getElementById("content").textContent);
const topicById = new Map(content.topics.map((topic) => [topic.id, topic]));
const countedTopics = content.topics.filter((topic) => !topic.ignored);

// Where the documents come from. embedded-source.js says what it must answer.
let source;

// Hooks for more controls. Each is a list of functions that take the thing named, and return an element or null.
// A passage is {doc, index, segment}, a boundary {doc, before, after}, and a mention {doc, mention}.
const actions = {
  page: [], topic: [], document: [], passage: [], boundary: [], mention: [], point: [], selection: [], search: [],
};

/** Make an element. A property with a hyphen is set as an attribute, and a child that is null or false is skipped. */
function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "role") {
      made.setAttribute(name, value);
    } else {
      made[name] = value;
    }
  }
  fill(made, ...children);
  return made;
}

/** Replace an element's children, skipping those that are null or false. */
function fill(parent, ...children) {
  parent.replaceChildren(...children.flat().filter(Boolean));
}

/** Return a row with the controls that the hooks of one kind give for something. */
function actionBar(kind, subject) {
  return element("div", { className: "actions" }, actions[kind].map((hook) => hook(subject)));
}

function button(label, onclick, properties = {}) {
  return element("button", { type: "button", onclick, ...properties }, label);
}

/** Make a labelled drop-down from [value, label] pairs. It calls `onchange` with the value that is chosen. */
function menu(label, options, onchange) {
  const select = element("select", { autocomplete: "off", onchange: () => onchange(select.value) });
  setOptions(select, options);
  return element("label", {}, label, select);
}

function setOptions(select, options) {
  fill(select, options.map(([value, text]) => element("option", { value }, text)));
}

/** Show a value in a labelled control, unless it is being typed in. A menu that lacks it shows its first option. */
function setValue(label, value = "") {
  const control = label.control;
  if (control.value !== value && !control.dataset.typing) control.value = value;
  if (control.selectedIndex === -1) control.selectedIndex = 0;
}

/** Return [value, label] pairs for a menu of topics, in alphabetical order. */
function topicOptions(topics) {
  const sorted = [...topics].sort((a, b) => a.name.localeCompare(b.name));
  return sorted.map((topic) => [topic.id, topic.name]);
}

/** Give an element a topic's colour, for the style sheet to use. Within a document, `colours` has them by topic id. */
function coloured(target, topicId, colours) {
  target.style.setProperty("--topic-colour", colours?.get(topicId) ?? topicById.get(topicId)?.colour ?? "#8a93a3");
  return target;
}

function swatch(topicId, colours) {
  return coloured(element("span", { className: "swatch" }), topicId, colours);
}

function topicName(topicId) {
  return topicById.get(topicId)?.name ?? "No topic";
}

function topicLink(topicId, colours) {
  if (!topicById.has(topicId)) return element("span", {}, topicName(topicId));
  const link = element("a", { href: `#topic-${topicId}`, dir: "auto" }, topicName(topicId));
  return element("span", {}, swatch(topicId, colours), " ", link);
}

function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

function percent(share) {
  return `${(100 * share).toFixed(share > 0 && share < 0.02 ? 1 : 0)}%`;
}

/** Return a function that calls `action` once it has not itself been called for a moment, as when typing pauses. */
function debounced(action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, 250);
  };
}
