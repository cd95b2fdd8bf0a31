// The edits of the project as a whole: undo and redo, learning from moves, new names, and the round trip through Excel.

/** Return the button that undoes or redoes an edit, once a dialog has said which. `served` has that in words. */
function historyButton(verb, kind) {
  const edit = () => ({ [kind]: true });
  const open = () => openEditDialog({ title: `${verb} this edit?`, intro: served[kind], edit, verb });
  return button(verb, open, { disabled: !served[kind], title: served[kind] ?? "" });
}

async function learnFromMoves() {
  await lastMoveRequest;
  const nWaiting = movesThatHold().filter((move) => move.to === NEW_TOPIC).length;
  const nIncluded = movesThatHold().length - nWaiting;
  const sentences = [
    "Texts like those that you placed follow them, now and in later data.",
    nIncluded && `This includes your ${counted(nIncluded, "unsaved move")}, and saves ${nIncluded === 1 ? "it" : "them"}.`,
    nWaiting && `It leaves out ${counted(nWaiting, "unsaved move")} to a new topic, which Save makes.`,
  ];
  openEditDialog({
    title: "Learn from your moves",
    intro: sentences.filter(Boolean).join(" "),
    edit: () => ({ learn: true, unsaved: true }),
    verb: "Learn",
    done: "The model has learned from your moves.",
    preview: true,
  });
}

function nameAfresh() {
  openEditDialog({
    title: "Name the topics afresh",
    intro: "Each topic gets a name that fits its documents as they are today. The names that you gave stay.",
    edit: () => ({ name_afresh: true }),
    verb: "Name them",
    done: "The topics are named afresh.",
  });
}

async function downloadSheet(table) {
  const response = await whileBusy(request("sheet", { table }));
  const link = element("a", { href: URL.createObjectURL(await response.blob()), download: `${table}.xlsx` });
  link.click();
  URL.revokeObjectURL(link.href);
}

function editInSheet() {
  const failure = element("p", { className: "error text", role: "alert" });
  const download = (table) => downloadSheet(table).then(() => fill(failure), (error) => fill(failure, error.message));
  const downloads = [
    content.byPassage && button("Download the passages", () => download("segments")),
    button("Download the documents", () => download("documents")),
    content.showsMentions && !content.byPassage && button("Download the mentions", () => download("mentions")),
  ];
  const file = inputField("The changed file", { type: "file", required: true });
  // A browser tells of no choice if the same file is chosen twice, though it may have been saved again between.
  file.control.onclick = () => {
    file.control.value = "";
    file.control.dispatchEvent(new Event("input", { bubbles: true }));
  };
  openEditDialog({
    title: "Edit in Excel",
    intro: "Choose another topic_name for any rows, save the file, and give it back here.",
    fields: [content.withText && element("div", { className: "actions" }, downloads), failure, file],
    edit: () => file.control,
    verb: "Take the changes",
    done: "The file's changes are made.",
    preview: true,
  });
}

// The bar of edits may be far above the passage that was edited. What takes an undo back is Redo.
actions.edited.push(({ wasUndo }) => (wasUndo ? historyButton("Redo", "redo") : served.undo && historyButton("Undo", "undo")));

actions.page.push(
  () => historyButton("Undo", "undo"),
  () => historyButton("Redo", "redo"),
  () => button("Learn from moves", learnFromMoves),
  () => button("Edit in Excel", editInSheet),
  () => button("Name afresh", nameAfresh),
);
