// The source of documents that asks the server. The report's embedded-source.js says what a source must answer.

const token = new URLSearchParams(location.search).get("token");

/** Send a request with the token, and return the response. A refusal is thrown, with the server's message. */
async function request(path, parameters = {}, options = {}) {
  const headers = { Authorization: `Bearer ${token}` };
  let response;
  try {
    response = await fetch(`api/${path}?${new URLSearchParams(parameters)}`, { ...options, headers });
  } catch {
    throw new Error("The server has stopped. Start `topicflow serve` again, and open the address that it prints.");
  }
  // A conflict with another run passes by itself.
  if (!response.ok) throw Object.assign(new Error(await response.text()), { isTemporary: response.status === 409 });
  return response;
}

async function requestJson(path, parameters, options) {
  return (await request(path, parameters, options)).json();
}

/** Return the orders that the server has beside the report's own, by key. */
function servedSorts() {
  const sorts = {};
  if (served.placed.length) sorts.moved = "Only those placed by hand";
  for (const column of served.sortedColumns) {
    sorts[`up:${column}`] = `By ${column}, rising`;
    sorts[`down:${column}`] = `By ${column}, falling`;
  }
  return sorts;
}

/** Wait for an answer, and meanwhile show that the page is waiting. The first search by meaning loads a model. */
async function whileBusy(answer) {
  document.body.classList.add("busy");
  try {
    return await answer;
  } finally {
    document.body.classList.remove("busy");
  }
}

const servedSource = {
  searchModes: content.withText ? ["words", "meaning"] : ["words"],
  sorts: servedSorts(),
  documents: (query) => whileBusy(requestJson("documents", query)),
  document: (id) => whileBusy(requestJson("document", { id })),
  points: async () => content.points,
};

actions.search.push((query) => {
  const note = `The ${served.nearest} nearest in meaning, at most. Later ones may be far off.`;
  return query.mode === "meaning" && element("p", { className: "soft note" }, note);
});

actions.page.push(() => served.readOnly && element("span", { className: "soft" }, "Read-only"));
