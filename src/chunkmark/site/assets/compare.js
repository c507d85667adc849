// Two months side by side. A factor is given only between values of one run.
const sideBySide = (() => {
  "use strict";
  const { element, matcher } = Page;
  const ORDER = ["worse", "better", "within noise", "not comparable"];

  // As steps.size and words.change have it.
  function judge(row, from, to) {
    if (from?.value === undefined || to?.value === undefined) return { verdict: ORDER[3], size: 0, text: "" };
    if (from.run !== to.run) return { verdict: ORDER[3], size: 0, text: "different runs" };
    const [low, high] = [Math.min(from.value, to.value), Math.max(from.value, to.value)];
    const size = low > 0 ? Math.log(high / low) : Math.log1p(high - low);
    if (row.isFloor) return { verdict: ORDER[2], size, text: "the machine's noise" };
    if (size <= row.noise) return { verdict: ORDER[2], size, text: low === high ? "no change" : ORDER[2] };
    const side = Number(to.value < from.value);
    const factor = high / low < 9.95 ? (high / low).toFixed(1) : Math.round(high / low).toLocaleString("en");
    const percent = Number((Math.abs(to.value / from.value - 1) * 100).toPrecision(2));
    const amount = high / low < row.percentBelow ? `${percent}%` : `${factor}×`;
    return { verdict: ORDER[side], size, text: low > 0 ? `${amount} ${row.directions[side]}` : `${["up from", "down to"][side]} ${low}` };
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

  function line({ row, cells, verdict, text }, href) {
    const values = cells.map((cell) => element("td", { className: `number ${cell?.value === undefined ? "quiet" : ""}` }, cell?.text ?? "not measured"));
    const tone = ORDER.indexOf(verdict) < 2 ? verdict : "quiet";
    const name = element("a", { href, title: row.summary }, element("code", {}, row.label));
    return element("tr", {}, element("th", { scope: "row" }, name), ...values, element("td", { className: `number ${tone}` }, text));
  }

  return (section, table, { from, to, q }) => {
    const places = [from, to].map((month) => table.months.indexOf(month));
    const results = table.rows.filter(matcher(q)).map((row) => {
      const cells = places.map((at) => row.cells[at]);
      return { row, cells, ...judge(row, ...cells) };
    });
    results.sort((a, b) => ORDER.indexOf(a.verdict) - ORDER.indexOf(b.verdict) || b.size - a.size);
    const titles = [from, to, "Change"].map((title) => element("th", { className: "number" }, title));
    section.querySelector("table").replaceChildren(
      element("thead", {}, element("tr", {}, element("th", {}, "Workload"), ...titles)),
      element("tbody", {}, ...results.map((result) => line(result, `${table.folder}${result.row.page}#${to}`))),
    );
    const counts = ORDER.map((word) => `${results.filter(({ verdict }) => verdict === word).length} ${word}`);
    section.querySelector("[role=status]").textContent =
      table.months.length > 1 ? `${counts.join(", ")}.` : "Only one snapshot is measured, so there is no other to compare.";
    section.querySelector(".packages").replaceChildren(...packages(table, ...places.map((at) => table.pins[at])));
    section.querySelector(".check").hidden = from === to;
    section.querySelector(".command").textContent = `chunkmark compare ${from} ${to} ${table.options}`;
  };
})();
