// Moving documents. Moves are gathered, over any number of pages, and saved together as one version.

// Destinations that are not a topic's id.
const NEW_TOPIC = "new";
const BACK_TO_MODEL = "back";

// Each document's destination, by its id. They outlast a reload, which a refresh can cause at any time.
const unsavedMoves = new Map(JSON.parse(sessionStorage.getItem("moves")) ?? []);

const movesLine = element("div", { id: "moves" });
tray.append(movesLine);

function setMove(id, destination) {
  if (destination === "") {
    unsavedMoves.delete(id);
  } else {
    unsavedMoves.set(id, String(destination));
  }
  showMoves();
}

function clearMoves() {
  unsavedMoves.clear();
  showMoves();
}

/** Store the unsaved moves, and show them in the tray and in each document's menu. */
function showMoves() {
  sessionStorage.setItem("moves", JSON.stringify([...unsavedMoves]));
  for (const select of document.querySelectorAll(".move select")) showMove(select);
  const summary = element("p", {}, `${counted(unsavedMoves.size, "move")} not saved yet`);
  const parts = [summary, button("Save", saveMoves, { className: "primary" }), button("Discard", clearMoves)];
  fill(movesLine, unsavedMoves.size > 0 && parts);
}

function showMove(select) {
  select.value = unsavedMoves.get(select.dataset.id) ?? "";
  select.classList.toggle("chosen", select.value !== "");
}

function saveMoves() {
  const idsGoing = (destination) => [...unsavedMoves.keys()].filter((id) => unsavedMoves.get(id) === destination);
  const toTopics = [...unsavedMoves].filter(([, destination]) => ![NEW_TOPIC, BACK_TO_MODEL].includes(destination));
  const edit = { move: Object.fromEntries(toTopics), unmove: idsGoing(BACK_TO_MODEL) };
  const documents = idsGoing(NEW_TOPIC);
  if (documents.length) {
    const intro = `It starts from the ${counted(documents.length, "document")} that you chose.`;
    return openNewTopicDialog(intro, { ...edit, documents }, clearMoves);
  }
  const done = `${counted(unsavedMoves.size, "move")} saved.`;
  openEditDialog({ title: "Save the moves", edit: () => edit, verb: "Save", done, start: true, onDone: clearMoves });
}

function moveMenu(doc) {
  const others = content.topics.filter((topic) => topic.id !== doc.topic);
  const options = [
    ["", "Move to…"],
    doc.moved ? [BACK_TO_MODEL, "Let the model decide again"] : [doc.topic, "Keep it where it is"],
    [NEW_TOPIC, "A new topic"],
    ...topicOptions(others),
  ];
  const select = element("select", { "aria-label": `Move document ${doc.id}`, "data-id": doc.id, autocomplete: "off" });
  select.onchange = () => setMove(doc.id, select.value);
  setOptions(select, options);
  showMove(select);
  return select;
}

actions.document.push((doc) => {
  if (doc.topic === null) return null;
  // A document that is listed as worth checking comes with its next best topic, so most answers take one click.
  const answers = topicById.has(doc.otherTopic) && [
    button("It is right", () => setMove(doc.id, doc.topic)),
    button(`No, “${topicName(doc.otherTopic)}”`, () => setMove(doc.id, doc.otherTopic)),
  ];
  const placed = doc.moved && element("span", { className: "soft" }, "Placed by hand");
  return element("div", { className: "move" }, answers, moveMenu(doc), placed);
});

showMoves();
