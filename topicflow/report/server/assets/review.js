// "Worth checking": a list of texts that keeps its order while they are answered and saved.

/** Return whether an item has an answer, saved or not. */
function isChecked({ part }) {
  return placedKeys.has(partKey(part)) || unsavedMoves.has(partKey(part));
}

/** Make an item's line. It comes with its next best topic, so most answers take one click. */
function reviewLine(item) {
  const answer = (label, to) => button(label, () => setMove(item.part, to), { "data-to": to });
  const other = item.other !== null && answer(["No, ", quoted(topicName(item.other))], item.other);
  const facts = element("p", { className: "facts" }, topicLink(item.topic), element("span", {}, partInWords(item.part)));
  const controls = moveControls(item.part, item.topic, answer("It is right", item.topic), other);
  return element("li", { "data-id": item.part.id }, element("p", { dir: "auto" }, partLink(item)), facts, controls);
}

viewMakers.review = (view) => {
  const topicMenu = menu("Topic", [["", "All topics"], ...topicOptions(countedTopics)], (topic) => choose({ topic }));
  const count = element("span", { className: "count", role: "status" });
  const bar = element("progress", { "aria-label": "Texts checked" });
  const list = element("ul", { className: "documents" });
  const intro = "Each of these stands for many like it. Say where it belongs, and then have the model learn from your moves.";
  const again = button("Draw a new list", () => load({ afresh: true }));
  fill(
    view,
    element("h2", {}, "Worth checking"),
    element("p", { className: "soft" }, intro),
    element("div", { className: "controls" }, topicMenu, again),
    element("div", { className: "progress" }, count, bar),
    list,
  );
  let items = [];

  function showProgress() {
    const nChecked = items.filter(isChecked).length;
    count.textContent = items.length ? `${nChecked} of ${items.length} checked` : "Nothing is left to check.";
    Object.assign(bar, { max: items.length, value: nChecked, hidden: !items.length });
    items.forEach((item, index) => {
      const line = list.children[index];
      const chosen = String(unsavedMoves.get(partKey(item.part))?.to);
      line.classList.toggle("checked", isChecked(item));
      for (const answer of line.querySelectorAll("[data-to]")) answer.ariaPressed = String(answer.dataset.to === chosen);
    });
  }

  async function load(options = {}) {
    const topic = topicMenu.control.value;
    count.textContent = "Choosing the texts…";
    try {
      items = await whileBusy(requestJson("review", topic ? { topic, ...options } : options));
      fill(list, items.map(reviewLine));
    } catch (error) {
      showNews([error.message]);
    }
    showProgress();
  }

  view.addEventListener("moves", showProgress);
  return (choices) => {
    setValue(topicMenu, choices.topic);
    return load();
  };
};

document.querySelector("main").append(element("section", { id: "review", className: "view" }));
actions.page.unshift(() => element("a", { href: "#review" }, "Worth checking"));
