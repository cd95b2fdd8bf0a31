// Adding, removing and shifting the boundaries between a document's passages. Each is previewed, and saved at once.

/** Return a field in which to choose the sentence, in a span of a document, with which a passage starts. */
async function sentenceField(doc, { start, end }, current) {
  const all = await whileBusy(requestJson("sentences", { id: doc.id }));
  const starts = [start, ...all.filter((offset) => offset > start && offset < end)];
  const slice = slicer(doc.text);
  const lines = starts.map((offset, index) => {
    const state = { value: offset, required: true, disabled: index === 0, checked: offset === current };
    const words = element("span", { dir: "auto" }, slice(offset, starts[index + 1] ?? end).trim());
    return element("label", { className: "check" }, element("input", { type: "radio", name: "start", ...state }), words);
  });
  if (lines.length < 2) throw new Error("This passage is a single sentence, and cannot be split.");
  return element("div", { className: "sentences", role: "radiogroup", "aria-label": "The first sentence" }, lines);
}

function chosenStart(field) {
  return Number(field.querySelector(":checked").value);
}

async function splitPassage(doc, segment) {
  const field = await sentenceField(doc, segment);
  openEditDialog({
    title: "Split the passage",
    intro: "Choose the sentence with which the new passage starts.",
    fields: [field],
    edit: () => ({ add_boundary: [`${doc.id}@${chosenStart(field)}`] }),
    verb: "Split",
    done: "The passage is split.",
    preview: true,
  });
}

async function shiftBoundary(doc, before, after) {
  const field = await sentenceField(doc, { start: before.start, end: after.end }, after.start);
  const current = field.querySelector(":checked");
  // Unticked, it still shows where the boundary is, and the dialog waits for another choice.
  Object.assign(current, { checked: false, disabled: true }).parentElement.classList.add("current");
  openEditDialog({
    title: "Shift the boundary",
    intro: "Choose the sentence with which the second passage starts. The dashed line is where it starts now.",
    fields: [field],
    edit: () => ({ shift_boundary: { [`${doc.id}@${after.start}`]: chosenStart(field) } }),
    verb: "Shift",
    done: "The boundary is shifted.",
    preview: true,
  });
  current.scrollIntoView({ block: "center" });
}

function joinPassages(doc, after) {
  openEditDialog({
    title: "Join the two passages",
    edit: () => ({ remove_boundary: [`${doc.id}@${after.start}`] }),
    verb: "Join",
    done: "The passages are joined.",
    preview: true,
  });
}

actions.passage.push(({ doc, segment }) => {
  const isLong = content.byPassage || doc.segments.length > 1;
  return content.withText && isLong && button("Split…", () => splitPassage(doc, segment).catch(showError));
});

actions.boundary.push(
  () => element("span", { className: "soft note" }, "Boundary"),
  ({ doc, after }) => button("Join", () => joinPassages(doc, after), { title: "Make one passage of these two" }),
  ({ doc, before, after }) => content.withText && button("Shift…", () => shiftBoundary(doc, before, after).catch(showError)),
);
