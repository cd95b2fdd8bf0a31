// Keeping the page at the project's current version. The address holds the view, so a reload loses nothing.

const POLL_MILLISECONDS = 2000;

const newsLine = element("div", { id: "news", role: "status" });

// What stays at the foot of the window.
const tray = element("div", { id: "tray" }, newsLine);

// While an edit is being saved, or a dialog is open, the page stays as it is.
let isSaving = false;
let isLeaving = false;

// Hooks for the controls that stand beside the news of the user's own edit.
actions.edited = [];

/** Load the current version, and then show some sentences. With a `hash`, go to that view. */
function reloadWith(sentences, { hash, isOwnEdit, wasUndo } = {}) {
  isLeaving = true;
  sessionStorage.setItem("news", JSON.stringify({ sentences, isOwnEdit, wasUndo }));
  rememberPlace();
  if (hash) history.pushState(null, "", hash);
  location.reload();
}

function showNews(sentences, ...controls) {
  const close = button("Close", () => fill(newsLine));
  fill(newsLine, element("div", {}, sentences.map((text) => element("p", { dir: "auto" }, text))), controls, close);
}

function showError(error) {
  showNews([error.message]);
}

function newsOf(latest) {
  const counts = ["added", "updated", "removed"].filter((name) => latest[name]);
  const details = counts.map((name) => `${counted(latest[name], "document")} ${name}`).join(", ");
  const event = ["refresh", "refit"].includes(latest.action) ? "has been refreshed" : "has been changed elsewhere";
  return [`The project ${event}${details && `: ${details}`}.`];
}

async function followProject(lastFailure = "") {
  let failure = "";
  try {
    const latest = await requestJson("version");
    const isBusy = isSaving || isLeaving || document.querySelector("dialog[open]");
    if (latest.version !== content.version && !isBusy) reloadWith(newsOf(latest));
    if (lastFailure) fill(newsLine);
  } catch (error) {
    failure = error.message;
    if (failure !== lastFailure && !isLeaving) showNews([failure]);
  }
  setTimeout(() => followProject(failure), POLL_MILLISECONDS);
}

function startServed() {
  document.body.append(tray);
  startReport(servedSource);
  const news = JSON.parse(sessionStorage.getItem("news"));
  sessionStorage.removeItem("news");
  if (news) showNews(news.sentences, ...(news.isOwnEdit ? actions.edited.map((hook) => hook(news)) : []));
  // Once the user has gone on to something else, it would only take room.
  if (news?.isOwnEdit) addEventListener("hashchange", () => fill(newsLine), { once: true });
  setTimeout(followProject, POLL_MILLISECONDS);
}
