// Shows the month and the metric that a workload's address names, as in #2025-02?metric=calls.
(() => {
  "use strict";
  const chooser = document.querySelector("select[name=month]");
  const choices = [...document.querySelectorAll("[data-choice]")];
  const last = chooser.options[chooser.length - 1].value;
  const hasCharts = Boolean(document.querySelector(".chart"));
  const views = new Map(); // by the chart's element, since a change of theme draws each chart again
  let metric, search;

  const address = (month, name) => Address.write(month, { metric: name === "time" ? "" : name, ...search });
  const mark = (view) => view.signal("picked", `#${chooser.value}`).runAsync();

  function show() {
    const { name: month, query } = Address.read();
    const named = query.get("metric") || "time";
    metric = choices.some((choice) => choice.dataset.choice === named) ? named : "time";
    search = Address.searchOf(query);
    chooser.value = last;
    Address.notify([
      month && Address.chooseMonth(chooser, month, "this workload"),
      metric !== named && `This machine has no metric "${named}" of this workload, so its own value is shown.`,
    ]);
    Address.keepInMenu({ workloads: search, compare: search });
    Address.keepAcrossMachines();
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
    Address.replace(address(month, metric));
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
