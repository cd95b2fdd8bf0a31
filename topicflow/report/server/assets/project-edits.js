// The edits of the project as a whole: undo, learning from moves, new names, and the round trip through Excel.

function undoEdit() {
  const edit = () => ({ undo: true });
  openEditDialog({ title: "Undo the last edit", edit, verb: "Undo", done: "The last edit is undone.", start: true });
}

function learnFromMoves() {
  openEditDialog({
    title: "Learn from your moves",
    intro: `Texts like the ${counted(served.nMoved, "document")} that you placed follow them, now and in later data.`,
    edit: () => ({ learn: true }),
    verb: "Learn",
    done: "The model has learned from your moves.",
    preview: "first",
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

async function downloadSheet() {
  try {
    const response = await whileBusy(request("sheet"));
    const link = element("a", { href: URL.createObjectURL(await response.blob()), download: "documents.xlsx" });
    link.click();
    URL.revokeObjectURL(link.href);
  } catch (error) {
    showNews([error.message]);
  }
}

function editInSheet() {
  const download = content.withText && element("p", {}, button("Download the documents", downloadSheet));
  const file = inputField("The changed file", { type: "file", required: true });
  openEditDialog({
    title: "Edit in Excel",
    intro: "Change the topic or the topic_name of any rows, save the file, and give it back here.",
    fields: [download, file],
    edit: () => file.control.files[0],
    verb: "Take the changes",
    done: "The file's changes are made.",
    preview: "offered",
  });
}

actions.page.push(
  () => button("Undo", undoEdit, { disabled: !served.canUndo }),
  () => served.nMoved > 0 && button("Learn from moves", learnFromMoves),
  () => button("Edit in Excel", editInSheet),
  () => button("Name afresh", nameAfresh),
);
