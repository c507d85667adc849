// What the views' scripts share. Results reach the page only as text nodes and attributes.
const Page = (() => {
  "use strict";

  function element(tag, properties = {}, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
  }

  return { element };
})();
