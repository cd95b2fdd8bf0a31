// The dialog in which every edit is set up, previewed and made.

/** Read a file that the user chose. A browser refuses once it has changed on disk, as when it is saved again. */
async function readChosenFile(input) {
  const [file] = input.files;
  try {
    return await file.arrayBuffer();
  } catch {
    input.value = "";
    throw new Error(`${file.name} has been changed or moved since you chose it. Choose it again.`);
  }
}

/** Send an edit, which is the fields of the server's `Edit`, or a file's input. With `isPreview`, nothing changes. */
async function sendEdit(edit, isPreview) {
  const parameters = { version: content.version, dry_run: isPreview };
  if (!edit.files) return requestJson("edit", parameters, { method: "POST", body: JSON.stringify(edit) });
  const body = await readChosenFile(edit);
  return requestJson("upload", { ...parameters, name: edit.files[0].name }, { method: "POST", body });
}

/** Show the version that an edit made, and say what it did. */
function finishEdit(summary, done, hash, wasUndo = false) {
  const headline = summary.changed ? [done, summary.message].filter(Boolean).join(" ") : "Nothing has changed.";
  reloadWith([headline, ...summary.notices], { hash: hash?.(summary), isOwnEdit: summary.changed, wasUndo });
}

/** Show a form in a modal dialog, and return that. Escape closes it, and the browser then returns the focus. */
function openDialog(title, ...children) {
  const heading = element("h2", { dir: "auto" }, title);
  const form = element("form", { onsubmit: (event) => event.preventDefault() }, heading, ...children);
  const dialog = element("dialog", { "aria-label": title, onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Open the dialog of one edit.
 *
 * title, intro  What it is and what it does.
 * fields        Its controls.
 * nameField     One of those, in which a new topic is named. Typing in it needs no new preview.
 * edit          A function from the state of the controls to the edit.
 * verb, done    The label of the button that makes it, and a sentence to show afterwards.
 * preview       Whether to show what would move whenever the controls are filled in. The button waits for that.
 * start         Whether to make it at once, so that the dialog shows only progress or a failure.
 * hash          A function from the edit's summary to the view to go to afterwards.
 */
function openEditDialog({ title, intro, fields = [], nameField, edit, verb, done, preview, start, hash }) {
  const result = element("div", { className: "result", role: "status" });
  const apply = element("button", { className: "primary", disabled: Boolean(preview) }, verb);
  const buttons = element("div", { className: "actions" }, apply, button("Cancel", () => dialog.close()));
  const controls = element("fieldset", {}, fields, result, buttons);
  const dialog = openDialog(title, intro && element("p", {}, intro), controls);
  const form = controls.form;
  let previewed = null;
  let nPreviews = 0;

  const showWaiting = (text) => fill(result, element("p", { className: "soft" }, text));
  const showPreview = () => previewed && fill(result, ...previewParts(previewed, nameField?.control.value));

  function showFailure(error) {
    const mayPass = preview && error.isTemporary;
    fill(result, element("p", { className: "error text" }, error.message), mayPass && button("Try again", askForPreview));
  }

  function forgetPreview() {
    nPreviews += 1;
    previewed = null;
    apply.disabled = Boolean(preview);
    fill(result);
  }

  async function askForPreview() {
    forgetPreview();
    if (!dialog.open || !form.checkValidity()) return;
    const asked = nPreviews;
    showWaiting("Working out what would change…");
    try {
      const summary = await sendEdit(edit({ isPreview: true }), true);
      if (asked !== nPreviews) return;
      previewed = summary;
      apply.disabled = false;
      showPreview();
    } catch (error) {
      if (asked === nPreviews) showFailure(error);
    }
  }

  async function makeEdit() {
    controls.disabled = true;
    showWaiting("Saving…");
    // A browser lets a second Escape close the dialog, and the edit goes on all the same.
    isSaving = true;
    try {
      const wanted = edit({ isPreview: false });
      return finishEdit(await sendEdit(wanted, false), done, hash, Boolean(wanted.undo));
    } catch (error) {
      if (dialog.open) showFailure(error);
      else showNews([error.message]);
    }
    isSaving = false;
    controls.disabled = false;
    apply.focus();
  }

  const previewSoon = debounced(askForPreview);
  controls.oninput = (event) => {
    if (event.target === nameField?.control) {
      showPreview();
    } else {
      forgetPreview();
      if (preview) previewSoon();
    }
  };
  form.addEventListener("submit", makeEdit);
  dialog.oncancel = (event) => {
    if (controls.disabled) event.preventDefault();
  };
  if (start) makeEdit();
  if (preview) askForPreview();
}

function inputField(label, properties) {
  return element("label", {}, label, element("input", { autocomplete: "off", dir: "auto", ...properties }));
}

function checkField(label, checked) {
  return element("label", { className: "check" }, element("input", { type: "checkbox", checked }), label);
}

/** Open the dialog that makes a topic. `from` gives its `parts`, its `search` or `unsaved`, by any other `fields`. */
function openNewTopicDialog(intro, from, fields = []) {
  const name = inputField("Name", { placeholder: "Leave empty to have it named" });
  const gathers = checkField("Also take texts that are like these, now and in later data", true);
  openEditDialog({
    title: "New topic",
    intro,
    fields: [name, ...fields, gathers],
    nameField: name,
    // A preview shows the name that it would get by itself.
    edit: ({ isPreview }) => ({ ...from(), new_topic: isPreview ? "" : name.control.value, exact: !gathers.control.checked }),
    verb: "Make the topic",
    done: "The topic is made.",
    preview: true,
    hash: ({ new_topics: [made] }) => made && `#topic-${made.topic}`,
  });
}
