// The heat map. It is built once; a search only hides rows.
const heatMap = (() => {
  "use strict";
  const { element } = Page;
  const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
  let lines;

  function head(months) {
    const years = [...new Set(months.map((month) => month.slice(0, 4)))].map((year) => {
      const colSpan = months.filter((month) => month.startsWith(year)).length;
      return element("th", { colSpan, scope: "colgroup", className: "year", style: `--months: ${colSpan}` }, year);
    });
    const corner = element("th", { rowSpan: 2, scope: "col" }, "Workload");
    const initials = months.map((month) =>
      element("th", { scope: "col", title: month, className: "month" }, "JFMAMJJASOND"[month.slice(5, 7) - 1]),
    );
    return element("thead", {}, element("tr", {}, corner, ...years), element("tr", {}, ...initials));
  }

  function line(row, { months, folder }) {
    const href = folder + row.page;
    const name = element("a", { href, title: row.summary }, row.label.slice(row.module.length + 1));
    const cells = row.cells.map((cell, at) => {
      const text = `${months[at]}: ${[cell?.text ?? "not measured", cell?.note].filter(Boolean).join(", ")}`;
      const link = { href, tabIndex: -1, ariaLabel: text };
      return element("td", {}, element("a", { ...link, className: cell?.kind ?? "absent" }));
    });
    const node = element("tr", {}, element("th", { scope: "row" }, name), ...cells);
    node.dataset.label = row.label;
    const links = cells.map((cell, at) => [cell.firstElementChild, months[at]]);
    return { row, node, links: [[name, ""], ...links] };
  }

  function moveFocus(event) {
    const move = MOVES[event.key];
    if (!move || event.altKey || event.metaKey) return;
    const shown = lines.map(({ node }) => node).filter((node) => !node.hidden);
    const cell = event.target.closest("td, th");
    const next = shown[shown.indexOf(cell.parentElement) + move[0]]?.cells[cell.cellIndex + move[1]];
    next?.firstElementChild.focus();
    event.preventDefault();
  }

  function build(section, table) {
    const grid = section.querySelector("table");
    lines = table.rows.map((row) => line(row, table));
    grid.append(head(table.months));
    for (const module of new Set(table.rows.map((row) => row.module))) {
      const title = element("tr", { className: "module" }, element("th", { scope: "rowgroup" }, module));
      const members = lines.filter(({ row }) => row.module === module).map(({ node }) => node);
      grid.append(element("tbody", {}, title, ...members));
    }
    grid.addEventListener("keydown", moveFocus);
    const tell = ({ type, target }) => {
      const isOnCell = target.matches("td a") && type !== "mouseout" && type !== "focusout";
      const told = isOnCell ? [element("code", {}, target.closest("tr").dataset.label), " ", target.ariaLabel] : [];
      section.querySelector(".readout").replaceChildren(...told);
    };
    for (const type of ["mouseover", "mouseout", "focusin", "focusout"]) grid.addEventListener(type, tell);
  }

  return (section, table, chosen) => {
    if (!lines) build(section, table);
    const matches = Search.matcher(table, chosen);
    for (const { row, node } of lines) node.hidden = !matches(row);
    const search = Address.searchOf(new URLSearchParams(chosen));
    for (const { node, links } of lines) {
      if (!node.hidden) for (const [link, month] of links) link.hash = Address.write(month, search);
    }
    for (const group of section.querySelectorAll("tbody")) group.hidden = !group.querySelector("[data-label]:not([hidden])");
    const count = lines.filter(({ node }) => !node.hidden).length;
    section.querySelector("[role=status]").textContent = `${count} of ${lines.length} workloads${Search.remark(table, chosen)}`;
  };
})();
