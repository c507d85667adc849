// Shows the cell that the address names, the safe settings of the chosen pairs, and the chosen view of the months.
(() => {
  "use strict";
  const { grids, shared } = JSON.parse(document.getElementById("failures").textContent);
  const dialog = document.getElementById("cell");
  const COLOURS = { wrong: "worse", error: "raised", unsupported: "quiet" };
  const MARKS = { wrong: "×", error: "!", unreadable: "–" };

  function element(tag, className, ...children) {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  }

  const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);
  const code = (text) => element("code", "", text);
  const status = (word) => element("b", COLOURS[word], word);

  function pair(grid, writer, reader) {
    const found = own(own(own(grids, grid), writer), reader);
    if (!found) return undefined;
    const [w, r, passed, items, advice] = found;
    return { writer: shared[w], reader: shared[r], passed, items: shared[items], advice: shared[advice] };
  }

  function cause(item, command) {
    const line = element("li", "", element("span", "badge", item.priority), " ", status(item.status), " ");
    line.append(`${shared[item.text]} `, element("span", "quiet", `(${item.count})`));
    if (!item.cells.length) return line;
    const each = item.cells.map(([id, detail]) => element("li", "", code(shared[id]), element("div", "quiet", shared[detail])));
    line.append(
      element("pre", "wrapped", command + item.example),
      element("details", "small", element("summary", "", "Each case, and what was seen"), element("ul", "", ...each)),
    );
    return line;
  }

  // A cell's address is #GRID/WRITER/READER.
  function showCell() {
    const run = pair(...location.hash.slice(1).split("/"));
    if (!run) return dialog.close();
    const command = `chunkmark conform --writers ${run.writer.pinned} --readers ${run.reader.pinned} --case `;
    dialog.querySelector("h2").textContent = `Written by ${run.writer.title}, read by ${run.reader.title}`;
    dialog.querySelector("p").textContent =
      `${run.passed} pass. The writer has ${run.writer.versions}. The reader has ${run.reader.versions}.`;
    dialog.querySelector("ol").replaceChildren(...run.items.map((number) => cause(shared[number], command)));
    if (!dialog.open) dialog.showModal();
    dialog.scrollTop = 0;
  }

  addEventListener("hashchange", showCell);
  dialog.addEventListener("close", () => {
    if (!dialog.open && location.hash.includes("/")) history.replaceState(null, "", location.pathname + location.search);
  });
  showCell();

  // The same rule as `safety.advice`: every reader's hazards count, and a choice must be safe with all of them.
  function format(advices) {
    let hazards = [...new Set(advices.flatMap((one) => one.hazards))].map((number) => shared[number]);
    const whole = hazards.filter(([, words]) => words === "everything");
    const order = Object.keys(COLOURS);
    hazards = (whole.length ? whole : hazards).sort((a, b) => order.indexOf(a[0]) - order.indexOf(b[0]));
    const safeWords = advices.map((one) => shared[one.safe].flatMap(([, words]) => words));
    const rows = shared[advices[0].safe]
      .map(([axis, words]) => [axis, words.filter((word) => safeWords.every((some) => some.includes(word)))])
      .filter(([, words]) => words.length)
      .flatMap(([axis, words]) => [element("dt", "", axis), element("dd", "", code(words.join(" ")))]);
    const avoided = hazards.map(([word, words, why]) =>
      element("li", "", status(word), " ", code(words), element("div", "small", shared[why])));
    return element(
      "div", "card", element("h3", "", `Format ${advices[0].format}`),
      ...(avoided.length ? [element("h4", "", "Avoid"), element("ul", "items", ...avoided)] : []),
      ...(rows.length ? [element("h4", "", "Otherwise safe"), element("dl", "words", ...rows)] : []),
    );
  }

  const writers = document.getElementById("safe-writer");
  const readers = document.getElementById("safe-readers");

  function showSafe() {
    const runs = [...readers.querySelectorAll(":checked")].map((box) => pair(...writers.value.split("/"), box.value));
    const cards = runs.length ? runs[0].advice.map((_, at) => format(runs.map((run) => run.advice[at]))) : ["Choose a reader."];
    document.getElementById("safe-answer").replaceChildren(...cards);
  }

  function offerReaders() {
    const [grid, writer] = writers.value.split("/");
    const names = Object.keys(grids[grid][writer]);
    const before = [...readers.querySelectorAll(":checked")].map((box) => box.value).filter((name) => names.includes(name));
    const checked = before.length ? before : [names.includes(writer) ? writer : names[0]];
    readers.replaceChildren(...names.map((name) => {
      const box = Object.assign(element("input", ""), { type: "checkbox", value: name, checked: checked.includes(name) });
      return element("label", "", box, ` ${grid === "months" ? name.slice(0, 7) : pair(grid, writer, name).reader.title}`);
    }));
    showSafe();
  }

  if (writers) {
    writers.addEventListener("change", offerReaders);
    readers.addEventListener("change", showSafe);
    offerReaders();
  }

  const view = document.getElementById("months-view");

  function showView() {
    for (const link of document.querySelectorAll("[data-states]")) {
      link.className = link.dataset.states.split(" ")[view.selectedIndex];
      link.textContent = MARKS[link.className] ?? "";
      link.title = `${link.title.split(":")[0]}: ${link.className}`;
    }
  }

  if (view) {
    view.addEventListener("change", showView);
    showView();
  }
})();
