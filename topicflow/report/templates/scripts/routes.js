// The address holds the view and all its choices, as in "#documents?topic=3&page=2". Controls only change the
// address, and views are only drawn from it, so Back, a reload and a copied link all show the same thing.

// For each view that a script draws, a function from its element to a function that shows a set of choices.
const viewMakers = {};

// What the keyboard can be on.
const FOCUSABLE = "a[href], button, input, select, summary, [tabindex]";

const shownViews = new Map();
let currentView = null;
let lastDrawing = Promise.resolve();

function address(view, choices = {}) {
  const given = Object.entries(choices).filter(([, value]) => value !== "" && value != null);
  return given.length ? `#${view}?${new URLSearchParams(given)}` : `#${view}`;
}

function currentChoices() {
  const [, query = ""] = location.hash.split("?");
  return Object.fromEntries(new URLSearchParams(query));
}

/** Change some of the current view's choices. With `replace`, Back skips the step, as it should for typing. */
function choose(changes, { replace = false } = {}) {
  let target = address(currentView.id, { ...currentChoices(), ...changes });
  // A browser would jump to a bare "#view", and take the keyboard from the control that is in use.
  if (!target.includes("?")) target += "?";
  if (replace) {
    location.replace(target);
  } else {
    location.hash = target;
  }
}

/** Put choices in the address that the view already shows, so that it is not drawn again. */
function noteChoices(changes) {
  const target = address(currentView.id, { ...currentChoices(), ...changes });
  if (viewAtAddress() === currentView) history.replaceState(history.state, "", target);
}

/** Make what is typed in a box the choice `name`, once typing pauses. */
function chooseByTyping(input, name) {
  const commit = debounced(() => {
    delete input.dataset.typing;
    // The reader may have left for another view meanwhile.
    if (currentView.contains(input)) choose({ [name]: input.value, page: "" }, { replace: true });
  });
  input.oninput = () => {
    input.dataset.typing = "true";
    commit();
  };
}

function viewAtAddress() {
  const [name] = location.hash.slice(1).split("?");
  const view = document.getElementById(name);
  return view?.classList.contains("view") ? view : document.getElementById("topics");
}

/** Lead an address that names a topic which has ended to the one that took it. Return a sentence to say so. */
function replaceEndedTopic() {
  const [, viewed] = location.hash.match(/^#topic-(\d+)/) ?? [];
  const id = viewed ?? currentChoices().topic;
  if (!/^\d+$/.test(id) || topicById.has(Number(id))) return null;
  const heir = content.mergedInto[id];
  const choices = { ...currentChoices(), topic: viewed ? "" : heir, subtopic: "", page: "" };
  const view = viewed ? `topic-${heir}` : viewAtAddress().id;
  history.replaceState(null, "", heir === undefined ? "#topics" : address(view, choices));
  return heir === undefined ? `There is no topic ${id} any more.` : `Topic ${id} was merged into “${topicName(heir)}”.`;
}

function switchTo(view) {
  currentView?.classList.remove("current");
  view.classList.add("current");
  const name = view.id.replace(/^topic-.*/, "topics").replace(/^document$/, "documents");
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  }
  currentView = view;
}

/** Put the page and the keyboard at what was sought in a view, or else at its start. */
function arriveAt(view, isFirstView) {
  const start = view.querySelector(".sought") ?? view;
  start.tabIndex = -1;
  if (!isFirstView) start.focus({ preventScroll: true });
  if (start === view) {
    scrollTo(0, 0);
  } else {
    start.scrollIntoView({ block: start.matches("mark") ? "center" : "start" });
  }
}

/** Return the controls of the current view that lead to `href`, or with null, those that are no link. */
function controlsFor(href) {
  return [...currentView.querySelectorAll(FOCUSABLE)].filter((control) => control.getAttribute("href") === href);
}

/** Keep the scroll position and the keyboard's place in this step of the history, for Back or a reload. */
function rememberPlace(event) {
  if (!document.body.dataset.drawn) return;
  // Safari gives no focus to a link that is clicked.
  const control = (event?.target ?? document.activeElement).closest?.(FOCUSABLE);
  const href = control?.getAttribute("href") ?? null;
  const place = { scrollY, href, index: controlsFor(href).indexOf(control) };
  history.replaceState({ ...history.state, place }, "");
}

function returnTo({ scrollY, href, index }) {
  currentView.tabIndex = -1;
  (controlsFor(href)[index] ?? currentView).focus({ preventScroll: true });
  scrollTo(0, scrollY);
}

async function drawView() {
  const notice = replaceEndedTopic();
  const view = viewAtAddress();
  const previousView = currentView;
  const place = history.state?.place;
  const say = (text) => document.querySelector("main").prepend(element("p", { className: "error", role: "alert" }, text));
  switchTo(view);
  document.querySelector("main > .error")?.remove();
  if (notice) say(notice);
  try {
    if (!shownViews.has(view)) {
      const make = viewMakers[view.id.replace(/^topic-.*/, "topic")];
      shownViews.set(view, make?.(view));
    }
    await shownViews.get(view)?.(currentChoices());
  } catch (error) {
    say(error.message);
    console.error(error);
  }
  if (place) {
    returnTo(place);
  } else if (view !== previousView || view.id === "document") {
    arriveAt(view, previousView === null);
  }
}

/** Draw what the address says. Drawings queue, so a slow answer never lands on top of a later one. */
function followAddress() {
  // `data-drawn` tells a program that drives the page that it is ready.
  delete document.body.dataset.drawn;
  const drawing = lastDrawing.then(drawView).then(() => {
    if (drawing === lastDrawing) document.body.dataset.drawn = "true";
  });
  lastDrawing = drawing;
}

function startRouting() {
  history.scrollRestoration = "manual";
  addEventListener("hashchange", () => {
    if (!history.state) history.replaceState({ hasEarlier: true }, "");
    followAddress();
  });
  addEventListener("scroll", debounced(rememberPlace));
  addEventListener("click", rememberPlace, { capture: true });
  addEventListener("change", rememberPlace, { capture: true });
  addEventListener("keydown", (event) => event.key === "Enter" && rememberPlace(event), { capture: true });
  followAddress();
}
