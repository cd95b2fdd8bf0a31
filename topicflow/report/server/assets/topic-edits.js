// The edits of one topic, and making a topic from a search or from a selection on the map.

const NOTHING_FOUND = "The search has found nothing to make a topic of.";

// A list has one passage of each document, so in long documents only its first few lines are near what was sought.
const FIRST_PASSAGES = 3;

function renameTopic(topic) {
  const name = inputField("Name", { value: topic.name, required: true });
  const edit = () => ({ rename: { [topic.id]: name.control.value } });
  openEditDialog({ title: "Rename the topic", fields: [name], edit, verb: "Rename", done: "The topic is renamed." });
  name.control.select();
}

function mergeTopic(topic) {
  const others = content.topics.filter((other) => other !== topic);
  const other = menu("With", [["", "Choose a topic…"], ...destinationOptions(others)], () => {});
  other.control.required = true;
  openEditDialog({
    title: `Merge “${topic.name}”`,
    intro: `The other topic's texts join this one, which keeps its name and id${topic.ignored ? " and stays ignored" : ""}.`,
    fields: [other],
    edit: () => ({ merge: [[topic.id, Number(other.control.value)]] }),
    verb: "Merge",
    done: "The topics are merged.",
    preview: true,
  });
}

function splitTopic(topic) {
  const hasSubtopics = topic.subtopics.length > 0;
  const parts = inputField("Number of parts", {
    type: "number",
    min: 2,
    required: !hasSubtopics,
    value: hasSubtopics ? "" : 2,
  });
  const names = topic.subtopics.map(({ name }) => name).join("; ");
  openEditDialog({
    title: `Split “${topic.name}”`,
    intro: hasSubtopics && `Leave the number empty to split it into its subtopics: ${names}.`,
    fields: [parts],
    edit: () => ({ split: { [topic.id]: Number(parts.control.value) || null } }),
    verb: "Split",
    done: "The topic is split.",
    preview: true,
    hash: () => "#topics",
  });
}

function ignoreTopic(topic) {
  openEditDialog({
    title: `Ignore “${topic.name}”`,
    intro: "It keeps its texts and takes new ones like them, but counts in no headline, trend or total.",
    edit: () => ({ ignore: [topic.id] }),
    verb: "Ignore",
    done: "The topic is ignored.",
  });
}

function countTopic(topic) {
  const edit = () => ({ unignore: [topic.id] });
  openEditDialog({ title: "Count the topic again", edit, verb: "Count", done: "The topic counts again.", start: true });
}

function acceptTopic(topic) {
  openEditDialog({
    title: `Accept “${topic.name}”`,
    intro: "It becomes one of your codes, and keeps its id and its documents.",
    edit: () => ({ accept: [topic.id] }),
    verb: "Accept",
    done: "The code is accepted.",
  });
}

function retireTopic(topic) {
  openEditDialog({
    title: `Retire “${topic.name}”`,
    intro: "The topic ends, and each of its texts goes to the next best one.",
    edit: () => ({ retire: [topic.id] }),
    verb: "Retire",
    done: "The topic is retired.",
    preview: true,
    hash: () => "#topics",
  });
}

actions.topic.push(
  (topic) => topic.suggested && button("Accept as a code", () => acceptTopic(topic)),
  (topic) => button("Rename", () => renameTopic(topic)),
  (topic) => content.topics.length > 1 && button("Merge", () => mergeTopic(topic)),
  (topic) => button("Split", () => splitTopic(topic)),
  (topic) => (topic.ignored ? button("Count again", () => countTopic(topic)) : button("Ignore", () => ignoreTopic(topic))),
  (topic) => content.topics.length > 1 && button("Retire", () => retireTopic(topic)),
);

/** Return the sentence of a list's line that is nearest in meaning, whatever it is a mention of now. */
function nearestWords({ id, sentences: [[start, end]] }) {
  return mentionPart(id, { start, end });
}

async function topicFromMeaning(query) {
  const { items } = await whileBusy(requestJson("documents", { ...query, sort: "typical", limit: served.nearest }));
  const parts = items.filter((item) => item.topic !== null).map(content.byMention ? nearestWords : listedPart);
  if (!parts.length) throw new Error(NOTHING_FOUND);
  const value = Math.min(parts.length, content.byPassage ? FIRST_PASSAGES : PAGE_SIZE);
  const count = inputField("How many of the nearest", { type: "number", min: 1, max: parts.length, value, required: true });
  const from = () => ({ parts: parts.slice(0, Number(count.control.value)) });
  openNewTopicDialog(`It starts from the first lines of this list, which are nearest to “${query.search}”.`, from, [count]);
}

/** Make a topic of the words that a search finds, in the very documents that the list has. */
async function topicFromWords(query) {
  const { ids, passages } = await whileBusy(requestJson("documents", { ...query, ids: true, limit: 0 }));
  const within = passages?.map((passage) => passagePart(passage.id, passage)) ?? ids.map(documentPart);
  if (!within.length) throw new Error(NOTHING_FOUND);
  const what = content.byPassage || content.byMention ? `what is said of “${query.search}” in the` : "the";
  openNewTopicDialog(`It starts from ${what} ${countedParts(within)} found.`, () => ({ search: query.search, within }));
}

actions.search.push((query) => {
  const make = query.mode === "meaning" ? topicFromMeaning : topicFromWords;
  return content.withText && button("Make a topic of these", () => make(query).catch(showError));
});

actions.selection.push((points) => {
  const parts = [...new Map(points.map(pointPart).map((part) => [partKey(part), part])).values()];
  const intro = `It starts from the ${countedParts(parts)} selected on the map.`;
  return parts.length > 0 && button("Make a topic of these", () => openNewTopicDialog(intro, () => ({ parts })));
});
