// What the views' scripts share. Results reach the page only as text nodes and attributes.
const Page = (() => {
  "use strict";

  function element(tag, properties = {}, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
  }

  // A row matches if its name or summary has every word, in any case.
  function matcher(query) {
    const wanted = query.toLowerCase().split(/\s+/);
    return (row) => wanted.every((word) => `${row.label} ${row.summary}`.toLowerCase().includes(word));
  }

  return { element, matcher };
})();
