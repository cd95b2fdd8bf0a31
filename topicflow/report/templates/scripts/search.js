// Search by words. The rules come from text/search.py, and the functions down to `meets` do what its own do.

const SEARCH = content.searchRules;
const rule = (pattern, flags = "") => new RegExp(pattern, `u${flags}`);
const [WORD, COMPOUND, IGNORED, CHUNK] = ["word", "compound", "ignored", "chunk"].map((name) => rule(SEARCH[name], "g"));

// The characters that a list shows of a text, and of those, the most that come before a word that was found.
const EXCERPT_LENGTH = 280;
const EXCERPT_LEAD = 140;

const foldedWords = new Map();

/** Return a word in lower case, without accents, ligatures or full-width letters. */
function fold(word) {
  if (!foldedWords.has(word)) {
    const bare = word.normalize("NFKD").toLowerCase().replace(IGNORED, "").normalize("NFC");
    foldedWords.set(word, [...bare].map((letter) => SEARCH.spellings[letter] ?? letter).join(""));
  }
  return foldedWords.get(word);
}

/** Return a text's folded words, and after them each hyphenated compound as one word, each with its place. */
function wordsOf(text) {
  const placed = (match) => ({ word: fold(match[0]), start: match.index, end: match.index + match[0].length });
  const words = Array.from(text.matchAll(WORD), placed).filter(({ word }) => word);
  return words.concat(Array.from(text.matchAll(COMPOUND), (match) => [{ word: SEARCH.break }, placed(match)]).flat());
}

function searchable(text) {
  return ` ${wordsOf(text).map(({ word }) => `${word} `).join("")}`;
}

function rewritten(words, rules) {
  const made = words.flatMap((word) => rules.map(([pattern, ending]) => word.replace(rule(pattern), ending)));
  return [...new Set([...words, ...made])];
}

function formsOf(word) {
  const words = rewritten(rewritten([word], SEARCH.singulars), SEARCH.inflections);
  return words.map((form) => (rule(SEARCH.open).test(form) ? ` ${form}` : ` ${form} `));
}

/** Read a search as terms, each with the `forms` that a `searchable` text may have it in, and `isExcluded`. */
function searchTerms(search = "") {
  const parts = [...search.matchAll(CHUNK)].flatMap(([, minus, quoted, bare]) => {
    const words = ((quoted || bare || "").match(WORD) ?? []).map(fold).filter(Boolean);
    const phrase = ` ${words.join(" ")} `;
    const isShort = (word) => rule(SEARCH.character).test(word);
    if (!words.length) return [];
    if (quoted || words.every(isShort)) return { forms: [phrase], isExcluded: Boolean(minus) };
    if (minus || words.some(isShort)) return { forms: [phrase, ...formsOf(words.join(""))], isExcluded: Boolean(minus) };
    return words;
  });
  const isWord = (part) => typeof part === "string";
  return parts.map((part, index) => {
    if (!isWord(part)) return part;
    const pairs = [[parts[index - 1], part], [part, parts[index + 1]]].filter((pair) => pair.every(isWord));
    const joined = pairs.flatMap((pair) => formsOf(pair.join(""))).map((form) => ` ${form.trim()} `);
    return { forms: [...formsOf(part), ...joined], isExcluded: false };
  });
}

/** Return whether a `searchable` text meets all the terms. With no terms, none does. */
function meets(line, terms) {
  return terms.length > 0 && terms.every(({ forms, isExcluded }) => forms.some((form) => line.includes(form)) !== isExcluded);
}

/** Return the [start, end] of each place in a text that has a wanted term, in order. Neighbours are one place. */
function matchesIn(text, terms) {
  const words = terms.length ? wordsOf(text) : [];
  const spans = [];
  for (const form of terms.filter((term) => !term.isExcluded).flatMap((term) => term.forms)) {
    const sought = form.trim().split(" ");
    const isMatch = (word, part) => (form.endsWith(" ") ? word === part : word?.startsWith(part));
    words.forEach(({ start }, first) => {
      if (sought.every((part, index) => isMatch(words[first + index]?.word, part))) {
        spans.push([start, words[first + sought.length - 1].end]);
      }
    });
  }
  const merged = [];
  for (const [start, end] of spans.sort((a, b) => a[0] - b[0])) {
    const last = merged.at(-1);
    if (last && start <= last[1] + 1) {
      last[1] = Math.max(last[1], end);
    } else {
      merged.push([start, end]);
    }
  }
  return merged;
}

/** Return where the sentence starts that has the most of a search's terms, and where the first of them is in it. */
function bestSentence(line, terms) {
  let best = { nTerms: 0, start: 0, match: 0 };
  for (const { 0: sentence, index } of line.matchAll(/.+?(?:[.!?]["”’)]? |[。！？]|$)/g)) {
    const words = searchable(sentence);
    const nTerms = terms.filter((term) => !term.isExcluded && meets(words, [term])).length;
    if (nTerms > best.nTerms) best = { nTerms, start: index, match: index + matchesIn(sentence, terms)[0][0] };
  }
  return best;
}

/** Return a few lines of a text, cut between words: from its start, or from the sentence that a search found. */
function excerptOf(text, terms = []) {
  const line = text.replace(/\s+/g, " ").trim();
  let { start, match } = terms.length && line.length > EXCERPT_LENGTH ? bestSentence(line, terms) : { start: 0, match: 0 };
  if (match - start > EXCERPT_LEAD) {
    const space = line.indexOf(" ", match - EXCERPT_LEAD);
    start = space !== -1 && space < match ? space + 1 : match - EXCERPT_LEAD / 2;
  }
  let excerpt = line.slice(start, start + EXCERPT_LENGTH);
  if (start + EXCERPT_LENGTH < line.length) excerpt = excerpt.replace(/ \S{0,40}$/, "") + "…";
  return (start ? "…" : "") + excerpt;
}

/** Return a text as strings and elements, with the words that were found marked. */
function marked(text, terms) {
  const nodes = [];
  let position = 0;
  for (const [start, end] of matchesIn(text, terms)) {
    nodes.push(text.slice(position, start), element("mark", { className: "match" }, text.slice(start, end)));
    position = end;
  }
  return [...nodes, text.slice(position)];
}
