// Two months side by side. A factor is given only between values of one run.
const sideBySide = (() => {
  "use strict";
  const { element } = Page;
  const ORDER = ["now failing", "worse", "better", "working again", "within noise", "not comparable"];
  const TONES = { "now failing": "worse", worse: "worse", better: "better", "working again": "better" };
  const SAME = "no change";
  const ONLY_IF_ANY = ["now failing", "working again"];

  // As words.change has it.
  function inWords(row, from, to) {
    if (from === to) return SAME;
    const [low, high] = [Math.min(from, to), Math.max(from, to)];
    const side = Number(to < from);
    if (low <= 0) return `${["up from", "down to"][side]} ${side ? to : from}`;
    const factor = high / low < 9.95 ? (high / low).toFixed(1) : Math.round(high / low).toLocaleString("en");
    const percent = Number((Math.abs(to / from - 1) * 100).toPrecision(2));
    if (high / low < row.percentBelow) return `${percent}% ${row.directions[side]}`;
    return factor === "1.0" ? SAME : `${factor}× ${row.directions[side]}`;
  }

  // The size is that of steps.size. A failure needs no common run to be one.
  function judge(row, from, to) {
    const [failed, fails] = [from, to].map((cell) => cell?.kind === "failed");
    const unsized = (verdict, text) => ({ verdict, text, size: 0 });
    if (fails && failed) return unsized("not comparable", "fails in both");
    if (fails && from?.value === undefined) return unsized("now failing", "fails");
    if (fails) return { verdict: "now failing", text: "now fails", size: 1 }; // before those that had no value
    if (failed && to?.value !== undefined) return unsized("working again", "works again");
    if (from?.value === undefined || to?.value === undefined) return unsized("not comparable", "");
    if (from.run !== to.run) return unsized("not comparable", "different runs");
    const [low, high] = [Math.min(from.value, to.value), Math.max(from.value, to.value)];
    const size = low > 0 ? Math.log(high / low) : Math.log1p(high - low);
    const text = inWords(row, from.value, to.value);
    if (text === SAME) return { verdict: "within noise", size, text };
    if (row.isFloor) return { verdict: "within noise", size, text, note: "the machine's noise" };
    if (size > row.noise) return { verdict: to.value > from.value ? "worse" : "better", size, text };
    const bound = Math.exp(row.noise);
    const noise = bound < 1.5 ? `${Math.round((bound - 1) * 100)}%` : `${bound.toFixed(1)}×`;
    return { verdict: "within noise", size, text, note: `within its noise of ${noise}` };
  }

  function packages({ tracked }, from, to) {
    if (!from || !to) return ["The packages of these months are not known."];
    const names = [...new Set([...tracked, ...Object.keys({ ...from, ...to }).sort()])].filter((n) => from[n] !== to[n]);
    const move = (name) => `${name} ${from[name] ?? "absent"} → ${to[name] ?? "absent"}`;
    const others = names.filter((name) => !tracked.includes(name));
    const badges = names.filter((name) => tracked.includes(name)).flatMap((name) => [element("span", { className: "badge" }, move(name)), " "]);
    const rest = element("details", {}, element("summary", {}, `Other packages: ${others.length}`), others.map(move).join(", "));
    return names.length ? [...badges, ...(others.length ? [rest] : [])] : ["No package differs."];
  }

  // The change as a button, which shows any failure's message and the command in a row below.
  function checkButton({ row, cells, text }, from, to) {
    const button = element("button", { type: "button", ariaExpanded: "false" }, text);
    const message = cells.findLast((cell) => cell?.kind === "failed")?.note;
    const blocks = [
      ...(message ? [element("pre", { className: "wrapped message" }, message)] : []),
      element("pre", { className: "wrapped command" }, `chunkmark compare ${from} ${to} ${row.options}`),
    ];
    const check = element("tr", { className: "check" }, element("td", { colSpan: 4 }, ...blocks));
    button.onclick = () => {
      check.isConnected ? check.remove() : button.closest("tr").after(check);
      button.ariaExpanded = String(check.isConnected);
    };
    return button;
  }

  function line(result, href, from, to) {
    const { row, cells, verdict, text, note } = result;
    const values = cells.map((cell) => element("td", { className: `number ${cell?.value === undefined ? "quiet" : ""}` }, cell?.text ?? "not measured"));
    const name = element("a", { href, title: row.summary }, element("code", {}, row.label));
    const canCheck = text && from !== to && !row.isFloor;
    const change = element("td", { className: `number ${TONES[verdict] ?? "quiet"}` }, canCheck ? checkButton(result, from, to) : text);
    if (note) change.append(element("small", {}, note));
    return element("tr", {}, element("th", { scope: "row" }, name), ...values, change);
  }

  return (section, table, chosen) => {
    const { from, to } = chosen;
    const places = [from, to].map((month) => table.months.indexOf(month));
    const results = table.rows.filter(Search.matcher(table, chosen)).map((row) => {
      const cells = places.map((at) => row.cells[at]);
      return { row, cells, ...judge(row, ...cells) };
    });
    const fragment = Address.write(to, Address.searchOf(new URLSearchParams(chosen)));
    results.sort((a, b) => ORDER.indexOf(a.verdict) - ORDER.indexOf(b.verdict) || b.size - a.size);
    const titles = [from, to, "Change"].map((title) => element("th", { className: "number" }, title));
    section.querySelector("table").replaceChildren(
      element("thead", {}, element("tr", {}, element("th", {}, "Workload"), ...titles)),
      element("tbody", {}, ...results.map((result) => line(result, table.folder + result.row.page + fragment, from, to))),
    );
    section.querySelector(":is(.worse, .better) > button")?.click();
    const counts = ORDER.flatMap((word) => {
      const count = results.filter(({ verdict }) => verdict === word).length;
      return count || !ONLY_IF_ANY.includes(word) ? [`${count} ${word}`] : [];
    });
    section.querySelector("[role=status]").textContent =
      table.months.length > 1 ? `${counts.join(", ")}${Search.remark(table, chosen)}.` : "Only one snapshot is measured, so there is no other to compare.";
    section.querySelector(".packages").replaceChildren(...packages(table, ...places.map((at) => table.pins[at])));
  };
})();
