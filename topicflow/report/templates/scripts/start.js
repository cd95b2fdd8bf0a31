// The entry point. Hooks must be in `actions` before it is called.

function startReport(documentSource) {
  source = documentSource;
  fill(document.getElementById("page-actions"), actions.page.map((hook) => hook()));
  startRouting();
}
