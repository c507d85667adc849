// The part of an address after "#": a name and a query, as in #compare?from=2025-01 or #2025-02?metric=calls.
const Address = (() => {
  "use strict";
  const SEARCH = ["q", "operation", "store", "layout"];

  function read(hash = location.hash) {
    const [, name, rest] = hash.match(/^#?([^?]*)\??(.*)/);
    return { name, query: new URLSearchParams(rest) };
  }

  // Empty values are left out.
  function write(name, values) {
    const query = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
    return `#${name}${query && "?"}${query}`;
  }

  const replace = (hash) => history.replaceState(history.state, "", hash);

  // The words and filters of a query, which links hand on from page to page.
  const searchOf = (query) => Object.fromEntries([...query].filter(([name, value]) => value && SEARCH.includes(name)));

  // The time of 2025-02, 2025-02-01, 2025/2 or 20250201. It is NaN if the calendar has no such day.
  function timeOf(text) {
    const [, year, month, day = 1] = text.trim().match(/^(\d{4})[-/.]?(\d\d?)(?:[-/.]?(\d\d?))?$/) ?? [];
    const time = Date.UTC(year, month - 1, day);
    return new Date(time).getUTCMonth() === month - 1 ? time : NaN;
  }

  // Sets a chooser to a month, or else to the nearest that it has. Then it returns a sentence that says so.
  function chooseMonth(chooser, text, subject) {
    const time = timeOf(text);
    if (Number.isNaN(time)) return `"${text}" is not a month such as 2025-02, so ${chooser.value} is shown.`;
    const distance = (month) => Math.abs(timeOf(month) - time);
    const months = [...chooser.options].map((option) => option.value);
    chooser.value = months.reduce((nearest, month) => (distance(month) < distance(nearest) ? month : nearest));
    if (distance(chooser.value)) return `This machine has not measured ${subject} in ${text}, so the nearest, ${chooser.value}, is shown.`;
  }

  // Says what the page shows in place of what the address names. Empty sentences are left out.
  function notify(sentences) {
    const notice = document.querySelector(".notice");
    notice.textContent = sentences.filter(Boolean).join(" ");
    notice.hidden = !notice.textContent;
  }

  // Gives the menu's links to these views a query.
  function keepInMenu(queries) {
    for (const link of document.querySelectorAll(".masthead nav a")) {
      const { name } = read(link.hash);
      if (Object.hasOwn(queries, name)) link.hash = write(name, queries[name]);
    }
  }

  // The links to other machines lead to the same view, month and metric, unless they have no such page.
  function keepAcrossMachines() {
    const isOnViews = Boolean(document.querySelector("[data-view]"));
    for (const link of document.querySelectorAll(".machine .choices a")) {
      if (isOnViews || !link.pathname.endsWith("/index.html")) link.hash = location.hash;
    }
  }

  return { read, write, replace, searchOf, chooseMonth, notify, keepInMenu, keepAcrossMachines };
})();
