// Shows the month that a workload's address names, as in #2025-02, and marks it in the chart.
(() => {
  "use strict";
  const chooser = document.querySelector("select[name=month]");
  const last = chooser.options[chooser.length - 1].value;
  let view;

  function show() {
    chooser.value = location.hash.slice(1);
    chooser.value ||= last;
    for (const month of document.querySelectorAll("[data-month]")) month.hidden = month.dataset.month !== chooser.value;
    view?.signal("picked", `#${chooser.value}`).runAsync();
  }

  function pick(address) {
    history.replaceState(null, "", address);
    show();
  }

  function watch(drawn) {
    view = drawn;
    view.addEventListener("click", (event, item) => item?.datum?.address && pick(item.datum.address));
    show();
  }

  if (document.querySelector(".chart")) Charts.onDrawn(watch);
  chooser.addEventListener("input", () => pick(`#${chooser.value}`));
  addEventListener("hashchange", show);
  show();
})();
