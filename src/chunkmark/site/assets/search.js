// Which rows of table.js the words and filters of a search find.
const Search = (() => {
  "use strict";
  const FILLERS = ["", "a", "an", "and", "from", "in", "of", "on", "the", "to", "with"];

  const wordsOf = (text) => text.toLowerCase().split(/[^\p{L}\p{N}]+/u);
  const textOf = (row) => `${row.label} ${row.summary}`.toLowerCase();
  const filtersOf = ({ operation, store, layout }) => [operation, store, layout].filter(Boolean);

  // A word that means a tag finds that tag, or itself as a whole word of a name: "read" is not in "threads".
  // A row without tags, such as a user's own, needs any spelling of the tag in its name or summary.
  function byTag(word, spellings) {
    return (row) =>
      row.tags.length
        ? row.tags.includes(spellings[0]) || wordsOf(row.label).includes(word)
        : spellings.some((spelling) => textOf(row).includes(spelling));
  }

  const byText = (word) => (row) => textOf(row).includes(word) || row.tags.some((tag) => tag.startsWith(word));

  // A word that finds nothing is tried without its ending, so "loading" finds what "load" does.
  function byWord(word, { rows, spellings }) {
    const meant = Object.values(spellings).find((words) => words.includes(word));
    if (meant) return byTag(word, meant);
    const stems = [/(?<=...)s$/, /(?<=...)(es|ed|ing)$/].map((ending) => word.replace(ending, ""));
    return [word, ...stems].map(byText).find((test) => rows.some(test)) ?? byText(word);
  }

  function matcher(table, chosen) {
    const words = chosen.q.toLowerCase().split(/[\s,]+/).filter((word) => !FILLERS.includes(word));
    const tests = words.map((word) => byWord(word, table));
    const filters = filtersOf(chosen);
    return (row) => filters.every((tag) => row.tags.includes(tag)) && tests.every((test) => test(row));
  }

  // What to add to a count of rows, since a filter hides all rows that have no tags.
  function remark({ rows }, chosen) {
    const count = rows.filter((row) => !row.tags.length).length;
    return count && filtersOf(chosen).length ? `; the filters leave out ${count} without tags` : "";
  }

  return { matcher, remark };
})();
