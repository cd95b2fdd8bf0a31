// Finding words in a text: in any case, with or without accents, and in the singular or the plural.

const ACCENTS = /[\u0300-\u036f]/g;

// These scripts have no spaces, or join short words to the next, so a word may start anywhere.
const JOINED_SCRIPT = /^[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmr}\p{sc=Arab}\p{sc=Hebr}]/u;

// A word may also start straight after one of such a script, as "iPhone" does in Chinese.
const WORD_START = `(?:(?<![\\p{L}\\p{N}\\p{M}])|(?<=${JOINED_SCRIPT.source.slice(1)}))`;

// The characters that a list shows of a text, and of those, how many come before a word that was found.
const EXCERPT_LENGTH = 280;
const EXCERPT_LEAD = 80;

/** Return a pattern for a word. It matches the start of a longer one, so "refunds" is sought as "refund". */
function wordPattern(word) {
  const stem = word.replace(/(?<=\p{L}{3})(ies|y|(?<=ss|x|ch|sh)es|(?<![su])s)$/u, "");
  // As in "policy" and "policies".
  const ending = /^(ies|y)$/.test(word.slice(stem.length)) ? "(?:y|ie)" : "";
  const letters = [...stem].map((letter) => letter.replace(/[\\^$.*+?()[\]{}|/]/, "\\$&").replace(/['’]/, "['’]"));
  return letters.map((letter) => `${letter}[\\u0300-\\u036f]*`).join("") + ending;
}

/** Return a regular expression for each word of a search, and for each phrase in quotation marks. */
function searchPatterns(search = "") {
  const plain = search.normalize("NFD").replace(ACCENTS, "").toLowerCase();
  const terms = plain.replace(/[“”„«»]/g, '"').match(/"[^"]*"|[^\s"]+/g) ?? [];
  const phrases = terms.map((term) => term.replaceAll('"', "").trim()).filter(Boolean);
  return phrases.map((phrase) => {
    const words = phrase.split(/\s+/).map(wordPattern);
    const wordStart = JOINED_SCRIPT.test(phrase) ? "" : WORD_START;
    return new RegExp(wordStart + words.join("\\p{L}{0,3}\\s+"), "iu");
  });
}

function matchesAll(text, patterns) {
  const decomposed = patterns.length ? text.normalize("NFD") : text;
  return patterns.every((pattern) => pattern.test(decomposed));
}

/** Return a few lines of a text, cut between words: its start, or the part round the first word that is found. */
function excerptOf(text, patterns) {
  const line = text.replace(/\s+/g, " ").trim().normalize("NFD");
  const found = patterns.length ? line.search(patterns[0]) : 0;
  let start = 0;
  if (line.length > EXCERPT_LENGTH && found > EXCERPT_LENGTH - EXCERPT_LEAD) {
    const space = line.indexOf(" ", found - EXCERPT_LEAD);
    start = space !== -1 && space < found ? space + 1 : found;
  }
  let excerpt = line.slice(start, start + EXCERPT_LENGTH);
  if (start + EXCERPT_LENGTH < line.length) excerpt = excerpt.replace(/ \S{0,40}$/, "") + "…";
  return (start ? "…" : "") + excerpt.normalize("NFC");
}

/** Return a text as strings and elements, with the words that were found marked. */
function marked(text, patterns) {
  if (!patterns.length) return [text];
  const sources = patterns.map((pattern) => pattern.source).join("|");
  const pieces = text.normalize("NFD").split(new RegExp(`((?:${sources})[a-z]*)`, "iu"));
  // Splitting on a group puts the matches at the odd places.
  return pieces.map((piece, index) => (index % 2 ? element("mark", {}, piece.normalize()) : piece.normalize()));
}
