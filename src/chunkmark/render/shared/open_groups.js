// After Back or a reload, the <details> that the reader had opened or closed are so again.
(() => {
  "use strict";
  const key = `chunkmark groups ${location.pathname}`;
  // A group is known by its place and its summary, so that nothing wrong opens if the page was published anew.
  const groups = [...document.querySelectorAll("details")].map((node, at) => [node, `${at} ${node.firstElementChild?.textContent}`]);
  try {
    const storage = sessionStorage;
    const isReturn = ["back_forward", "reload"].includes(performance.getEntriesByType("navigation")[0]?.type);
    const wasOpen = isReturn && JSON.parse(storage.getItem(key));
    if (wasOpen) for (const [node, name] of groups) node.open = wasOpen.includes(name);
    addEventListener("pagehide", () => {
      storage.setItem(key, JSON.stringify(groups.filter(([node]) => node.open).map(([, name]) => name)));
    });
  } catch {
    // A browser that refuses storage shows the groups as they are at first.
  }
})();
