// Shows the failing cases of the chosen pair.
(() => {
  "use strict";
  const { runs, cases, outcomes } = JSON.parse(document.getElementById("failures").textContent);
  const dialog = document.getElementById("cell");

  function element(tag, className, ...children) {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  }

  function failure(command, [id, priority], [status, stage, detail]) {
    return element(
      "li", "",
      element("span", "badge", priority), " ",
      element("b", status === "wrong" ? "worse" : "raised", stage === "write" ? "write error" : status), " ",
      element("code", "", detail),
      element("pre", "wrapped", command + id),
    );
  }

  document.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-run]");
    if (!button) return;
    const [writer, reader, passed, unsupported, command, failing] = runs[button.dataset.run];
    dialog.querySelector("h2").textContent = `Written by ${writer}, read by ${reader}`;
    dialog.querySelector("p").textContent = `${passed} pass, ${failing.length} fail, ${unsupported} unsupported.`;
    dialog.querySelector("ol").replaceChildren(...failing.map(([c, o]) => failure(command, cases[c], outcomes[o])));
    dialog.showModal();
    dialog.scrollTop = 0;
  });
})();
