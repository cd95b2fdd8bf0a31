// The address holds the view and all its choices, as in "#documents?topic=3&page=2". Controls only change the
// address, and views are only drawn from it, so Back, a reload and a copied link all show the same thing.

// For each view that a script draws, a function from its element to a function that shows a set of choices.
const viewMakers = {};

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

function switchTo(view) {
  currentView?.classList.remove("current");
  view.classList.add("current");
  const name = view.id.replace(/^topic-.*/, "topics").replace(/^document$/, "documents");
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  }
  currentView = view;
}

/** Put the keyboard at the start of a view, and the page where the reader last left it. */
function arriveAt(view, isFirstView) {
  const start = view.querySelector(".sought") ?? view;
  start.tabIndex = -1;
  if (!isFirstView) start.focus({ preventScroll: true });
  if (history.state) {
    scrollTo(0, history.state.scrollY);
  } else if (start === view) {
    scrollTo(0, 0);
  } else {
    start.scrollIntoView();
  }
}

async function drawView() {
  const view = viewAtAddress();
  const previousView = currentView;
  switchTo(view);
  document.querySelector("main > .error")?.remove();
  try {
    if (!shownViews.has(view)) {
      const make = viewMakers[view.id.replace(/^topic-.*/, "topic")];
      shownViews.set(view, make?.(view));
    }
    await shownViews.get(view)?.(currentChoices());
  } catch (error) {
    document.querySelector("main").prepend(element("p", { className: "error", role: "alert" }, error.message));
    console.error(error);
  }
  if (view !== previousView) arriveAt(view, previousView === null);
}

/** Keep the scroll position in this step of the history, for Back or a reload to return to. */
function rememberScroll() {
  if (document.body.dataset.drawn) history.replaceState({ scrollY }, "");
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
  addEventListener("hashchange", followAddress);
  addEventListener("scroll", debounced(rememberScroll));
  addEventListener("click", rememberScroll, { capture: true });
  followAddress();
}
