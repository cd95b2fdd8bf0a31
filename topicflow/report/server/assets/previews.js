// What an edit would do, as its dialog shows it: which texts go where, with samples, and the topics that it makes.

// A preview shows the samples of this many of the ways in which texts go. The others are folded away.
const OPEN_MOVEMENTS = 3;

// A sample has this many characters at most, which is three lines of the dialog.
const SAMPLE_LENGTH = 220;

function quoted(name) {
  return element("bdi", {}, `“${name}”`);
}

function shortened(text, length) {
  const characters = [...text];
  return characters.length > length ? `${characters.slice(0, length).join("").replace(/\s+\S{0,20}$/, "")}…` : text;
}

/** Say which way some texts go. A mention may also appear, or go, without another taking its place. */
function wayInWords({ from, to, from_name, to_name }, nameOf) {
  if (to === null) return [" lost by ", quoted(from_name)];
  if (from === null) return [" gained by ", quoted(nameOf(to, to_name))];
  return [" from ", quoted(from_name), " to ", quoted(nameOf(to, to_name))];
}

function movementItem(movement, nameOf, isOpen) {
  const { unit, from, count, samples } = movement;
  const heading = [counted(count, unit.replace(/s$/, "")), ...wayInWords(movement, nameOf)];
  if (!samples.length) return element("p", {}, heading);
  const quotes = samples.map(({ text }) => element("blockquote", { dir: "auto" }, shortened(text, SAMPLE_LENGTH)));
  return coloured(element("details", { open: isOpen }, element("summary", {}, heading), quotes), from);
}

/** Return the parts of a preview. A new topic goes by `typedName`, if the user has given one. */
function previewParts(summary, typedName = "") {
  const isNew = (id) => summary.new_topics.some(({ topic }) => topic === id);
  const nameOf = (id, name) => (isNew(id) && typedName.trim()) || name || "still to be named";
  // Where parts of documents are what moves, the headline says enough of the documents' main topics.
  const ofParts = summary.movements.filter(({ unit }) => unit !== "documents");
  const movements = (content.byPassage || content.byMention) && ofParts.length ? ofParts : summary.movements;
  return [
    element("p", { className: "count", dir: "auto" }, summary.message),
    summary.notices.map((notice) => element("p", { className: "notice", dir: "auto" }, notice)),
    summary.new_topics.map(({ topic, name }) => element("p", {}, "New topic: ", element("b", {}, quoted(nameOf(topic, name))))),
    summary.renamed.map(({ was, name }) => element("p", {}, quoted(was), " would be called ", quoted(name))),
    movements.map((movement, rank) => movementItem(movement, nameOf, rank < OPEN_MOVEMENTS)),
  ];
}
