// Draws Vega-Lite specifications in the page's colours, and again when the reader's theme changes.
// A chart's element gets the class "drawn" once it is complete.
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

  dark.addEventListener("change", () => {
    forgetRemoved();
    for (const [element, { spec }] of shown) draw(element, spec);
  });
  drawWithin(document);
  return { draw, drawWithin, onDrawn };
})();
