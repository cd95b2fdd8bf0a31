// The outline of a long document: a ribbon of its passages, and under it a named track for each of its topics.

// For topics whose own colour another in the document has. They are from Paul Tol's schemes, as the report's own are.
const SPARE_COLOURS = ["#222222", "#cc3311", "#117733", "#aa4499", "#ddcc77", "#44aa99", "#ffaabb", "#664411", "#bbcc33", "#aaaadd"];

// Hues that are this many degrees apart never repeat.
const GOLDEN_ANGLE = 137.5;

/** Return [topic id, share of the text] pairs, largest first. */
function topicShares(doc) {
  const shares = new Map();
  for (const { topic, start, end } of doc.segments) {
    shares.set(topic, (shares.get(topic) ?? 0) + (end - start) / doc.length);
  }
  return [...shares].sort((a, b) => b[1] - a[1]);
}

/** Return a colour for each topic of a document, no two alike. A topic keeps its own, unless a larger one has it. */
function distinctColours(doc) {
  const topics = new Set([...topicShares(doc).map(([topic]) => topic), ...doc.mentions.map(({ topic }) => topic)]);
  const own = [...topics].map((topic) => topicById.get(topic)?.colour);
  const spare = [...new Set([...content.topics.map(({ colour }) => colour), ...SPARE_COLOURS])].filter((colour) => !own.includes(colour));
  const colourAt = (rank) => spare.shift() ?? `hsl(${rank * GOLDEN_ANGLE} 60% 55%)`;
  return new Map([...topics].map((topic, rank) => [topic, own.indexOf(own[rank]) === rank ? own[rank] : colourAt(rank)]));
}

/** Return the outline. `passages` are the elements of the segments that the page holds, and `only` a topic to show. */
function outline(doc, passages, colours, only) {
  function band(segment, index) {
    const made = element("span", { title: topicName(segment.topic), className: passages[index] ? "" : "absent" });
    made.style.left = `${(100 * segment.start) / doc.length}%`;
    made.style.width = `${(100 * (segment.end - segment.start)) / doc.length}%`;
    made.onclick = () => {
      if (passages[index]?.hidden) showOnly("");
      passages[index]?.focus({ preventScroll: true });
      passages[index]?.scrollIntoView();
    };
    return coloured(made, segment.topic, colours);
  }

  const keys = new Map();
  const tracks = topicShares(doc).flatMap(([topic, share]) => {
    const label = [swatch(topic, colours), element("span", { dir: "auto" }, topicName(topic)), element("span", { className: "soft" }, percent(share))];
    const key = button(label, () => showOnly(key.ariaPressed === "true" ? "" : String(topic)));
    keys.set(String(topic), key);
    const bands = doc.segments.map((segment, index) => segment.topic === topic && band(segment, index));
    return [key, element("div", { className: "track", "aria-hidden": "true" }, bands)];
  });

  function showOnly(chosen) {
    passages.forEach((passage, index) => (passage.hidden = chosen !== "" && chosen !== String(doc.segments[index].topic)));
    for (const [topic, key] of keys) key.ariaPressed = String(topic === chosen);
    noteChoices({ only: chosen });
  }

  showOnly(keys.has(only) ? only : "");
  const ribbon = element("div", { className: "ribbon track", "aria-hidden": "true" }, doc.segments.map(band));
  return [
    element("div", { className: "legend" }, element("span", { className: "soft" }, "From start to end"), ribbon, tracks),
    softNote("Choose a band to go to it, or a topic to read only its passages."),
  ];
}
