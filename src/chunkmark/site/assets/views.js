// Shows the view that the address names, as in #compare?from=2025-01&to=2025-02, and writes its form back there.
(() => {
  "use strict";
  const folder = document.currentScript.dataset.folder;
  const sections = [...document.querySelectorAll("[data-view]")];
  const fillers = { workloads: heatMap, compare: sideBySide };
  const siteTitle = document.title;
  let table;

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

  function readForm(form, query) {
    form.reset();
    for (const field of form.elements) {
      const value = query.get(field.name);
      const isOffered = !field.options || [...field.options].some((option) => option.value === value);
      if (value !== null && isOffered) field.value = value;
    }
  }

  function showSize(section, size) {
    const sizes = [...section.querySelectorAll("[data-size]")];
    const chosen = sizes.find((node) => node.dataset.size === size) ?? sizes[0];
    for (const node of sizes) node.hidden = node !== chosen;
  }

  function keepViewAcrossMachines() {
    for (const link of document.querySelectorAll(".choices a")) link.hash = location.hash;
  }

  function show(event) {
    const [, name, rest] = location.hash.match(/^#?([^?]*)\??(.*)/);
    const query = new URLSearchParams(rest);
    const section = sections.find((one) => one.dataset.view === name) ?? sections[0];
    for (const other of sections) other.hidden = other !== section;
    for (const link of document.querySelectorAll(".masthead nav a")) {
      link.ariaCurrent = link.hash === `#${section.dataset.view}` ? "page" : null;
    }
    const heading = section.querySelector("h1");
    document.title = section === sections[0] ? siteTitle : `${heading.textContent} · Chunkmark`;
    section.querySelectorAll("form").forEach((form) => readForm(form, query));
    showSize(section, query.get("size"));
    keepViewAcrossMachines();
    if (section.querySelector(".chart")) {
      Charts.drawWithin(section);
      dispatchEvent(new Event("resize")); // the window may have changed while they were hidden
    }
    fill(section);
    const part = [...section.querySelectorAll("[data-part]")].find((one) => one.dataset.part === query.get("part"));
    if (part || event) {
      Object.assign(part ?? heading, { tabIndex: -1 }).focus({ preventScroll: true });
      part ? part.scrollIntoView() : scrollTo(0, 0);
    }
  }

  for (const form of document.querySelectorAll("[data-view] form")) {
    const section = form.closest("[data-view]");
    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("input", () => {
      const query = String(new URLSearchParams([...new FormData(form)].filter(([, value]) => value)));
      history.replaceState(null, "", `#${section.dataset.view}${query && "?"}${query}`);
      keepViewAcrossMachines();
      fill(section);
    });
  }
  addEventListener("hashchange", show);
  show();
})();
