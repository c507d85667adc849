// Draws Vega-Lite specifications in the page's colours, and again when the reader's theme changes.
// A chart's element gets the class "drawn" once it is complete. A point whose datum has a `link` leads there.
const Charts = (() => {
  "use strict";
  const shown = new Map();
  const listeners = [];

  function theme() {
    const style = getComputedStyle(document.body);
    const [ink, quiet, rule] = ["--ink", "--quiet", "--rule"].map((name) => style.getPropertyValue(name).trim());
    const text = { labelColor: quiet, titleColor: ink, labelFontSize: 12, titleFontSize: 12 };
    return {
      background: null,
      font: style.fontFamily,
      view: { stroke: null },
      title: { color: ink, subtitleColor: quiet },
      axis: { ...text, gridColor: rule, domainColor: rule, tickColor: rule },
      legend: text,
      header: text,
      text: { color: ink },
      rule: { color: quiet },
      // Okabe and Ito's colours, which colour-blind readers can tell apart.
      range: { category: ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#888888"] },
    };
  }

  const dark = matchMedia("(prefers-color-scheme: dark)");

  async function draw(element, spec) {
    element.classList.remove("drawn");
    const tooltip = { theme: dark.matches ? "dark" : "light" };
    const options = { actions: false, renderer: "svg", config: theme(), tooltip };
    const result = await vegaEmbed(element, spec, options);
    shown.get(element)?.result.finalize();
    shown.set(element, { spec, result });
    element.classList.add("drawn");
    for (const listener of listeners) listener(result.view);
    forgetRemoved();
  }

  function forgetRemoved() {
    for (const [element, { result }] of shown) {
      if (element.isConnected) continue;
      result.finalize();
      shown.delete(element);
    }
  }

  // Draws what the `chart` macro left within an element. A hidden chart has no width yet, so it waits.
  function drawWithin(root) {
    for (const data of root.querySelectorAll(".chart > script")) {
      if (data.closest("[hidden]")) continue;
      draw(data.parentElement, JSON.parse(data.textContent));
      data.remove();
    }
  }

  // Hands over Vega's view of each chart, now and whenever one is drawn.
  function onDrawn(listener) {
    listeners.push(listener);
    for (const { result } of shown.values()) listener(result.view);
  }

  // Points are smaller than a finger, so the nearest one counts if it lies within this many pixels.
  const REACH = 20;

  function linkAt({ target, clientX, clientY }) {
    let [link, least] = [undefined, REACH];
    for (const mark of target.closest?.(".chart")?.querySelectorAll(".mark-symbol path, .mark-text text") ?? []) {
      const own = mark.__data__?.datum?.link; // Vega keeps a mark's item on its element
      if (!own) continue;
      if (mark === target) return own; // the point whose tooltip is shown
      const box = mark.getBoundingClientRect();
      const distance = Math.hypot(box.x + box.width / 2 - clientX, box.y + box.height / 2 - clientY);
      if (distance < least) [link, least] = [own, distance];
    }
    return link;
  }

  addEventListener("click", (event) => {
    const link = linkAt(event);
    if (link) event.ctrlKey || event.metaKey ? open(link) : location.assign(link);
  });
  addEventListener("mousemove", (event) => {
    const drawing = event.target.closest?.(".chart svg");
    if (drawing) drawing.style.cursor = linkAt(event) ? "pointer" : "";
  });
  dark.addEventListener("change", () => {
    forgetRemoved();
    for (const [element, { spec }] of shown) draw(element, spec);
  });
  drawWithin(document);
  return { draw, drawWithin, onDrawn };
})();
