// Keeping the page at the project's current version. The address holds the view, so a reload loses nothing.

const POLL_MILLISECONDS = 2000;

const newsLine = element("div", { id: "news", role: "status" });

// What stays at the foot of the window.
const tray = element("div", { id: "tray" }, newsLine);

// While the user is making an edit, the page stays as it is.
let isEditing = false;
let isLeaving = false;

/** Load the current version, and then show some sentences. With a `hash`, go to that view. */
function reloadWith(news, hash = null) {
  isLeaving = true;
  sessionStorage.setItem("arrival", JSON.stringify({ news, scroll: hash ? 0 : scrollY }));
  if (hash) history.pushState(null, "", hash);
  location.reload();
}

function showNews(sentences) {
  const close = button("Close", () => fill(newsLine));
  fill(newsLine, element("div", {}, sentences.map((text) => element("p", { dir: "auto" }, text))), close);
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
    if (latest.version !== content.version && !isEditing && !isLeaving) reloadWith(newsOf(latest));
    if (lastFailure) fill(newsLine);
  } catch (error) {
    failure = error.message;
    if (failure !== lastFailure && !isLeaving) showNews([failure]);
  }
  setTimeout(() => followProject(failure), POLL_MILLISECONDS);
}

async function startServed() {
  document.body.append(tray);
  startReport(servedSource);
  const arrival = JSON.parse(sessionStorage.getItem("arrival"));
  sessionStorage.removeItem("arrival");
  if (arrival) showNews(arrival.news);
  await lastDrawing;
  if (arrival) scrollTo(0, arrival.scroll);
  setTimeout(followProject, POLL_MILLISECONDS);
}
