// Shows the month and the metric that a workload's address names, as in #2025-02?metric=calls.
(() => {
  "use strict";
  const chooser = document.querySelector("select[name=month]");
  const choices = [...document.querySelectorAll("[data-choice]")];
  const last = chooser.options[chooser.length - 1].value;
  const hasCharts = Boolean(document.querySelector(".chart"));
  const views = new Map(); // by the chart's element, since a change of theme draws each chart again
  let metric;

  const address = (month, name) => `#${month}${name === "time" ? "" : `?metric=${name}`}`;
  const mark = (view) => view.signal("picked", `#${chooser.value}`).runAsync();

  function show() {
    const [month, query] = location.hash.slice(1).split("?");
    const named = new URLSearchParams(query).get("metric");
    metric = choices.some((choice) => choice.dataset.choice === named) ? named : "time";
    chooser.value = month;
    chooser.value ||= last;
    for (const part of document.querySelectorAll("[data-month]")) part.hidden = part.dataset.month !== chooser.value;
    for (const part of document.querySelectorAll("[data-metric]")) part.hidden = part.dataset.metric !== metric;
    for (const choice of choices) {
      choice.href = address(chooser.value, choice.dataset.choice);
      choice.ariaCurrent = choice.dataset.choice === metric ? "true" : null;
    }
    if (hasCharts) Charts.drawWithin(document);
    views.forEach(mark);
  }

  function pick(month) {
    history.replaceState(null, "", address(month, metric));
    show();
  }

  function watch(view) {
    views.set(view.container().closest(".chart"), view);
    view.addEventListener("click", (event, item) => {
      if (!item?.datum?.address) return;
      pick(item.datum.address.slice(1));
      document.querySelector(".detail .card").scrollIntoView({ block: "nearest" }); // a phone has it below the chart
    });
    mark(view);
  }

  if (hasCharts) Charts.onDrawn(watch);
  chooser.addEventListener("input", () => pick(chooser.value));
  addEventListener("hashchange", () => {
    show();
    dispatchEvent(new Event("resize")); // a chart that was hidden while the window changed has a stale width
  });
  show();
})();
