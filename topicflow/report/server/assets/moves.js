// Moving documents, passages and mentions. The server keeps the moves, until they are saved together as one version.
// What is moved is a "part": {id, kind, start, end}, and for a mention its `topic`.

// Destinations that are not a topic's id.
const NEW_TOPIC = "new";
const BACK_TO_MODEL = "back";

// The list of unsaved moves quotes this many characters of each.
const LISTED_LENGTH = 140;

const placedKeys = new Set(served.placed.map(partKey));

// As the server last listed them, by `partKey`: {part, words, topic, to, problem}.
let unsavedMoves = new Map();

// Requests about the moves queue, so that the last answer is the true one.
let lastMoveRequest = Promise.resolve();

const unsavedCount = element("p", { role: "status" });
const movesLine = element("div", { id: "moves", hidden: true }, unsavedCount);
movesLine.append(button("Save", saveMoves, { className: "primary" }), button("List them", listMoves));
tray.append(movesLine);

function partKey({ id, kind, start, end, topic }) {
  return JSON.stringify([id, kind, start, end, topic]);
}

function documentPart(id) {
  return { id, kind: "document" };
}

/** A passage that is all of a document, whose `length` is known, is that document. */
function passagePart(id, { start, end }, length) {
  return start === 0 && end === length ? documentPart(id) : { id, kind: "passage", start, end };
}

function mentionPart(id, { start, end, topic }) {
  return { id, kind: "mention", start, end, topic };
}

/** Count some parts by what they are, as in "2 passages and 1 document". */
function countedParts(parts) {
  const kinds = [...new Set(parts.map((part) => part.kind))];
  return kinds.map((kind) => counted(parts.filter((part) => part.kind === kind).length, kind)).join(" and ");
}

/** Fetch the unsaved moves and show them. A `choice` of {parts, to} is first noted; with no `to`, theirs are dropped. */
function syncMoves(choice) {
  const options = choice && { method: "POST", body: JSON.stringify(choice) };
  lastMoveRequest = lastMoveRequest.then(async () => {
    try {
      const moves = await requestJson("moves", {}, options);
      unsavedMoves = new Map(moves.map((move) => [partKey(move.part), move]));
    } catch (error) {
      showNews([choice && "That choice was not kept.", error.message].filter(Boolean));
    }
    showMoves();
  });
  return lastMoveRequest;
}

function setMove(part, to) {
  return syncMoves({ parts: [part], to });
}

function movesThatHold() {
  return [...unsavedMoves.values()].filter((move) => !move.problem);
}

/** Show the unsaved moves in the tray and in each menu, and tell any view that counts them. */
function showMoves() {
  const nBroken = unsavedMoves.size - movesThatHold().length;
  const broken = nBroken ? `, of which ${nBroken} can no longer be made` : "";
  unsavedCount.textContent = `${counted(unsavedMoves.size, "move")} not saved yet${broken}`;
  movesLine.hidden = !unsavedMoves.size;
  for (const select of document.querySelectorAll(".move select")) showMove(select);
  currentView?.dispatchEvent(new Event("moves"));
}

function showMove(select) {
  select.value = unsavedMoves.get(select.dataset.part)?.to ?? "";
  if (select.selectedIndex === -1) select.selectedIndex = 0;
  select.classList.toggle("chosen", select.value !== "");
}

async function saveMoves() {
  await lastMoveRequest;
  const moves = movesThatHold();
  if (!moves.length) return listMoves();
  const starters = moves.filter((move) => move.to === NEW_TOPIC).map((move) => move.part);
  if (starters.length) {
    const others = moves.length > starters.length ? " Your other moves are saved with it." : "";
    const intro = `It starts from the ${countedParts(starters)} that you chose.${others}`;
    return openNewTopicDialog(intro, () => ({ unsaved: true }));
  }
  const done = `${counted(moves.length, "move")} saved.`;
  openEditDialog({ title: "Save the moves", edit: () => ({ unsaved: true }), verb: "Save", done, start: true });
}

function moveInWords({ topic, to }) {
  if (to === topic) return ["Stays in ", quoted(topicName(topic))];
  const destination = { [NEW_TOPIC]: "a new topic", [BACK_TO_MODEL]: "wherever the model puts it" }[to];
  if (topic === null) return ["To ", destination ?? quoted(topicName(to))];
  return ["From ", quoted(topicName(topic)), " to ", destination ?? quoted(topicName(to))];
}

/** Return a link to a part in its document, with the start of its words. */
function partLink({ part, words }, length = Infinity) {
  const href = address("document", { id: part.id, at: part.start || "" });
  return element("a", { className: "excerpt", href, dir: "auto" }, shortened(words, length) || part.id);
}

function partInWords({ kind, id }) {
  return kind === "document" ? `id ${id}` : `a ${kind} of ${id}`;
}

/** Open the list of the unsaved moves, in which any can be dropped. */
function listMoves() {
  const list = element("ul", { className: "unsaved" });
  const save = button("Save", closeAndSave, { className: "primary" });
  const close = button("Close", () => dialog.close());
  const buttons = element("div", { className: "actions" }, save, close, button("Drop all", dropAll));
  const dialog = openDialog("Moves that are not saved yet", list, buttons);

  function closeAndSave() {
    dialog.close();
    saveMoves();
  }

  async function drop(moves) {
    await syncMoves({ parts: moves.map((move) => move.part) });
    if (!unsavedMoves.size) return dialog.close();
    draw();
    close.focus();
  }

  function dropAll() {
    if (confirm(`Drop ${counted(unsavedMoves.size, "move")}? This cannot be undone.`)) drop([...unsavedMoves.values()]);
  }

  function listItem(move) {
    const link = Object.assign(partLink(move, LISTED_LENGTH), { onclick: () => dialog.close() });
    const spans = [moveInWords(move), partInWords(move.part)].map((words) => element("span", {}, words));
    const facts = element("p", { className: "facts" }, spans);
    const problem = move.problem && element("p", { className: "notice" }, `${move.problem} Choose again, or drop it.`);
    return element("li", {}, element("div", {}, link, facts, problem), button("Drop", () => drop([move])));
  }

  function draw() {
    fill(list, [...unsavedMoves.values()].map(listItem));
    save.disabled = !movesThatHold().length;
  }

  draw();
}

/** Return [value, label] pairs for a menu of the topics to which something may go. */
function destinationOptions(topics) {
  return topicOptions(topics).map(([id, name]) => [id, topicById.get(id).ignored ? `${name} (ignored)` : name]);
}

function movePrompt({ kind }) {
  if (kind !== "document") return `Move ${kind} to…`;
  if (content.byPassage) return "Move all of it to…";
  return content.byMention ? "Set main topic…" : "Move to…";
}

/** Make the menu that moves a part, which is now in `topic`. With none, it is a document of several topics. */
function moveMenu(part, topic) {
  const key = partKey(part);
  const options = [
    ["", movePrompt(part)],
    topic !== null && [topic, "Keep it where it is"],
    placedKeys.has(key) && [BACK_TO_MODEL, "Let the model decide again"],
    [NEW_TOPIC, "A new topic"],
    ...destinationOptions(content.topics.filter((other) => other.id !== topic)),
  ];
  const label = part.kind === "document" ? `Move document ${part.id}` : `Move this ${part.kind} of ${part.id}`;
  const select = element("select", { "aria-label": label, "data-part": key, autocomplete: "off" });
  select.onchange = () => setMove(part, select.value || null);
  setOptions(select, options.filter(Boolean));
  showMove(select);
  return select;
}

function moveControls(part, topic, ...answers) {
  const placed = placedKeys.has(partKey(part)) && element("span", { className: "soft" }, "Placed by hand");
  return element("div", { className: "move" }, answers, moveMenu(part, topic), placed);
}

/** Return the part that a line of a list quotes. */
function listedPart({ id, mention, passage, length }) {
  if (mention) return content.byPassage ? passagePart(id, mention, length) : mentionPart(id, mention);
  return passage ? passagePart(id, passage, length) : documentPart(id);
}

actions.document.push((doc) => {
  const quotedPart = doc.mention ?? doc.passage;
  if (quotedPart) return quotedPart.topic !== null && moveControls(listedPart(doc), quotedPart.topic);
  const isMixed = content.byPassage && doc.segments?.some((segment) => segment.topic !== doc.topic);
  return doc.topic !== null && moveControls(documentPart(doc.id), isMixed ? null : doc.topic);
});

actions.passage.push(({ doc, segment }) => {
  return doc.segments.length > 1 && segment.topic !== null && moveControls(passagePart(doc.id, segment), segment.topic);
});

// A long document's mentions follow from its passages.
actions.mention.push(({ doc, mention }) => !content.byPassage && moveControls(mentionPart(doc.id, mention), mention.topic));

/** Return the part that a point of the map stands for. */
function pointPart(point) {
  if (content.byPassage) return passagePart(point.id, point);
  return point.isMention ? mentionPart(point.id, point) : documentPart(point.id);
}

actions.point.push((point) => moveControls(pointPart(point), point.topic));

/** Put a menu under a text that a topic's view quotes, of which the page holds only the id and the start. */
async function addQuoteControls(quote, topic) {
  const doc = await requestJson("document", { id: quote.dataset.id });
  const start = Number(quote.dataset.start);
  const passage = content.byPassage ? doc?.segments.find((segment) => segment.end > start) : undefined;
  const mention = content.byMention ? doc?.mentions.find((it) => it.start === start && it.topic === topic.id) : undefined;
  // A clause may be an example, though another stands for the topic in its document.
  if (content.byMention && !mention) return;
  if (doc) quote.append(moveControls(listedPart({ ...doc, passage, mention }), (mention ?? passage ?? doc).topic));
}

actions.topic.push((topic) => {
  const quotes = document.querySelectorAll(`#topic-${topic.id} blockquote[data-id]`);
  for (const quote of quotes) addQuoteControls(quote, topic).catch(showError);
});

// Another tab may have chosen or saved some.
addEventListener("focus", () => syncMoves());
syncMoves();
