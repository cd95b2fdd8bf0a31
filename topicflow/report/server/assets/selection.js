// Moving the words that are selected in the reader: sentences of a long document, or clauses that were not coded.

const selectionLine = element("div", { id: "selection" });
tray.prepend(selectionLine);

/** Return the part of the open document that is selected, if any is. */
function selectedPart() {
  const selection = getSelection();
  if (currentView?.id !== "document" || selection.isCollapsed) return null;
  const pieces = [...currentView.querySelectorAll("[data-start]")].filter((piece) => selection.containsNode(piece, true));
  if (!pieces.length) return null;
  const range = selection.getRangeAt(0);
  const last = pieces.at(-1);
  // A selection may start or end outside the text, as after a triple click.
  const start = textOffset(range.startContainer, range.startOffset) ?? textOffset(pieces[0], 0);
  const end = textOffset(range.endContainer, range.endOffset) ?? textOffset(last, last.childNodes.length);
  return start < end ? { id: currentChoices().id, kind: content.byPassage ? "passage" : "mention", start, end } : null;
}

function offerToMoveSelection() {
  // Opening the menu may clear the selection.
  if (selectionLine.contains(document.activeElement)) return;
  const part = selectedPart();
  if (!part) return fill(selectionLine);
  const options = [["", "Choose a topic…"], [NEW_TOPIC, "A new topic"], ...destinationOptions(content.topics)];
  const label = `Move the selected ${content.byPassage ? "sentences" : "clauses"} to `;
  fill(selectionLine, menu(label, options, (to) => moveSelection(part, to)));
}

function moveSelection(part, to) {
  getSelection().removeAllRanges();
  fill(selectionLine);
  syncMoves({ parts: [part], to, is_selection: true });
}

if (content.byPassage || content.byMention) {
  document.addEventListener("selectionchange", debounced(offerToMoveSelection));
  addEventListener("hashchange", () => fill(selectionLine));
  const hint = "Select any words to move just those.";
  actions.document.push((doc) => doc.segments && element("span", { className: "soft note" }, hint));
}
