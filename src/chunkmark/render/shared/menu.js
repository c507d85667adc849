// The menu's links to Workloads and Compare hold the reader's search, as in #workloads?q=shards. When the reader
// follows a link to another page, these two addresses are stored, and that page puts them into its own menu.
(() => {
  "use strict";
  const key = "chunkmark menu";
  const links = [...document.querySelectorAll('.masthead nav a:is([href$="#workloads"], [href$="#compare"])')];
  try {
    const storage = sessionStorage;
    JSON.parse(storage.getItem(key))?.forEach((hash, at) => (links[at].hash = hash));
    storage.removeItem(key);
    addEventListener("click", ({ target }) => {
      const link = target.closest("a[href]:not([download])");
      if (link && link.pathname !== location.pathname) storage.setItem(key, JSON.stringify(links.map((one) => one.hash)));
    });
  } catch {
    // A browser that refuses storage keeps the search only where the address has it.
  }
})();
