// The dialog in which every edit is set up, previewed and made, and the sentences that tell what an edit does.

// A preview lists this many of the ways in which documents go.
const MAX_FLOWS = 6;

/** Send an edit, which is arguments of `Project.edit` or a file. With `isPreview`, nothing changes. */
function sendEdit(edit, isPreview) {
  const parameters = { version: content.version, dry_run: isPreview };
  if (edit instanceof File) return requestJson("upload", { ...parameters, name: edit.name }, { method: "POST", body: edit });
  return requestJson("edit", parameters, { method: "POST", body: JSON.stringify(edit) });
}

function flowSentences({ flows, changes }) {
  const newNames = new Map(changes.map((change) => [change.topic, change.name]));
  const nameOf = (id) => {
    const name = topicById.get(id)?.name ?? newNames.get(id);
    return name ? `“${name}”` : "a new topic";
  };
  const lines = flows.slice(0, MAX_FLOWS).map((flow) => `${flow.documents} from ${nameOf(flow.from)} to ${nameOf(flow.to)}`);
  const rest = flows.slice(MAX_FLOWS).reduce((sum, flow) => sum + flow.documents, 0);
  return rest ? [...lines, `${rest} between other topics`] : lines;
}

function previewParts(summary) {
  const headline = summary.moved ? `${counted(summary.moved, "document")} would move:` : "No document would move.";
  const renamed = summary.changes.filter(({ change }) => change === "renamed");
  const lines = [
    ...flowSentences(summary),
    ...renamed.map((change) => `“${topicName(change.topic)}” would be called “${change.name}”`),
  ];
  return [
    element("p", { className: "count" }, headline),
    element("ul", {}, lines.map((line) => element("li", { dir: "auto" }, line))),
    summary.notices.map((notice) => element("p", { className: "soft note" }, notice)),
  ];
}

/** Show the version that an edit made. A new topic is opened, and so is the list of topics if this one has ended. */
function finishEdit(summary, done, hash) {
  const moved = summary.moved ? ` ${counted(summary.moved, "document")} changed topic.` : "";
  const headline = summary.changed ? done + moved : "Nothing has changed.";
  const created = summary.changes.find(({ change }) => change === "created");
  reloadWith([headline, ...summary.notices], hash ?? (created && `#topic-${created.topic}`));
}

/**
 * Open the dialog of one edit.
 *
 * title, intro  What it is and what it does.
 * fields        Its controls.
 * edit          A function from the state of the controls to the edit.
 * verb, done    The label of the button that makes it, and the sentence that is shown afterwards.
 * preview       "first" to show what would move at once, "offered" for a button that does, or nothing.
 * start         Whether to make it at once, so that the dialog shows only progress or a failure.
 * hash          The view to go to afterwards.
 * onDone        A function to call once it is made.
 */
function openEditDialog({ title, intro, fields = [], edit, verb, done, preview, start, hash, onDone }) {
  const result = element("div", { role: "status" });
  const previewButton = preview === "offered" && button("Preview", () => form.reportValidity() && send(true));
  const apply = element("button", { className: "primary" }, verb);
  const buttons = element("div", { className: "actions" }, apply, previewButton, button("Cancel", () => dialog.close()));
  const controls = element("fieldset", { oninput: () => fill(result) }, fields, result, buttons);
  const form = element("form", {}, element("h2", { dir: "auto" }, title), intro && element("p", {}, intro), controls);
  const dialog = element("dialog", { "aria-label": title }, form);

  async function send(isPreview) {
    controls.disabled = true;
    fill(result, element("p", { className: "soft" }, "Working…"));
    try {
      const summary = await sendEdit(edit(), isPreview);
      if (!isPreview) {
        onDone?.();
        return finishEdit(summary, done, hash);
      }
      fill(result, ...previewParts(summary));
    } catch (error) {
      fill(result, element("p", { className: "error text" }, error.message));
    }
    controls.disabled = false;
    apply.focus();
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    send(false);
  };
  dialog.oncancel = (event) => controls.disabled && event.preventDefault();
  dialog.onclose = () => {
    dialog.remove();
    isEditing = false;
  };
  isEditing = true;
  document.body.append(dialog);
  dialog.showModal();
  if (start || preview === "first") send(!start);
}

function inputField(label, properties) {
  return element("label", {}, label, element("input", { autocomplete: "off", dir: "auto", ...properties }));
}

function checkField(label, checked) {
  return element("label", { className: "check" }, element("input", { type: "checkbox", checked }), label);
}

/** Open the dialog that makes a topic. `from` has its `documents`, and any other edits to go with it. */
function openNewTopicDialog(intro, from, onDone) {
  const name = inputField("Name", { placeholder: "Leave empty to have it named" });
  const gathers = checkField("Also take texts that are like these, now and in later data", true);
  openEditDialog({
    title: "New topic",
    intro,
    fields: [name, gathers],
    edit: () => ({ ...from, new_topic: name.control.value, exact: !gathers.control.checked }),
    verb: "Make the topic",
    done: "The topic is made.",
    preview: "offered",
    onDone,
  });
}
