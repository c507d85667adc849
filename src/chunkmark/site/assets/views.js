// Shows the view that the address names, as in #compare?from=2025-01&to=2025-02, and writes its form back there.
(() => {
  "use strict";
  const folder = document.currentScript.dataset.folder;
  const sections = [...document.querySelectorAll("[data-view]")];
  const fillers = { workloads: heatMap, compare: sideBySide };
  const siteTitle = document.title;
  let table;
  // menu.js has put the search and months of the previous page into this link.
  const handedOn = Address.read(document.querySelector('.masthead nav a[href*="#compare"]').hash).query;
  let search = Address.searchOf(handedOn);
  let months = { from: handedOn.get("from"), to: handedOn.get("to") };

  function loadTable() {
    return (table ??= new Promise((resolve, reject) => {
      const onload = () => resolve({ ...window.chunkmarkTable, folder });
      document.head.append(Page.element("script", { src: `${folder}table.js`, onload, onerror: reject }));
    }));
  }

  async function fill(section) {
    const filler = fillers[section.dataset.view];
    if (!filler) return;
    section.ariaBusy = "true";
    try {
      filler(section, await loadTable(), Object.fromEntries(new FormData(section.querySelector("form"))));
    } catch (error) {
      table = undefined;
      section.querySelector("[role=status]").textContent = "The results did not load. Reload the page.";
      throw error;
    } finally {
      section.ariaBusy = "false";
    }
  }

  // Each of these returns a sentence for what the address names in vain.
  function readField(field, value) {
    if (field.matches(".months")) return Address.chooseMonth(field, value, "any workload");
    if (field.options && ![...field.options].some((option) => option.value === value)) {
      return `No workload here has the ${field.name} "${value}", so that filter is off.`;
    }
    field.value = value;
  }

  function readForm(form, query) {
    form.reset();
    return [...form.elements].map((field) => query.get(field.name) && readField(field, query.get(field.name)));
  }

  function showSize(section, size) {
    const sizes = [...section.querySelectorAll("[data-size]")];
    const chosen = sizes.find((node) => node.dataset.size === size) ?? sizes[0];
    for (const node of sizes) node.hidden = node !== chosen;
    return size && chosen && chosen.dataset.size !== size && `This machine has no size "${size}", so ${chosen.dataset.size} is shown.`;
  }

  // The two tables share one search, and Compare keeps its months, while the reader looks at other views.
  function keepInLinks() {
    const { name, query } = Address.read();
    const named = Address.searchOf(query);
    if (Object.hasOwn(fillers, name) || Object.keys(named).length) search = named;
    if (name === "compare") months = { from: query.get("from"), to: query.get("to") };
    Address.keepInMenu({ workloads: search, compare: { ...months, ...search } });
    Address.keepAcrossMachines();
  }

  async function show(event) {
    const { name, query } = Address.read();
    const section = sections.find((one) => one.dataset.view === name) ?? sections[0];
    for (const other of sections) other.hidden = other !== section;
    for (const link of document.querySelectorAll(".masthead nav a")) {
      link.ariaCurrent = Address.read(link.hash).name === section.dataset.view ? "page" : null;
    }
    const heading = section.querySelector("h1");
    document.title = section === sections[0] ? siteTitle : `${heading.textContent} · Chunkmark`;
    const part = [...section.querySelectorAll("[data-part]")].find((one) => one.dataset.part === query.get("part"));
    Address.notify([
      name && name !== section.dataset.view && `There is no view "${name}", so the overview is shown.`,
      query.get("part") && !part && `This machine has nothing under "${query.get("part")}".`,
      ...[...section.querySelectorAll("form")].flatMap((form) => readForm(form, query)),
      showSize(section, query.get("size")),
    ]);
    keepInLinks();
    if (section.querySelector(".chart")) {
      Charts.drawWithin(section);
      dispatchEvent(new Event("resize")); // the window may have changed while they were hidden
    }
    const visited = history.state?.scroll;
    const filled = fill(section);
    if (part || event) Object.assign(part ?? heading, { tabIndex: -1 }).focus({ preventScroll: true });
    if (visited !== undefined) {
      await filled;
      scrollTo(0, visited);
    } else if (part) part.parentElement.scrollIntoView();
    else if (event) scrollTo(0, 0);
  }

  for (const form of document.querySelectorAll("[data-view] form")) {
    const section = form.closest("[data-view]");
    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("input", () => {
      Address.replace(Address.write(section.dataset.view, Object.fromEntries(new FormData(form))));
      Address.notify([]);
      keepInLinks();
      fill(section);
    });
  }

  // Back returns to where the reader was. The browser alone would scroll before the tables are filled.
  const saveScroll = () => history.replaceState({ scroll: scrollY }, "");
  let saving;
  history.scrollRestoration = "manual";
  addEventListener("click", (event) => event.target.closest?.("a, .chart") && saveScroll(), true);
  addEventListener("scroll", () => {
    clearTimeout(saving);
    saving = setTimeout(saveScroll, 400); // browsers limit how often the history may be written
  });
  addEventListener("hashchange", show);
  show();
})();
