// Show each snapshot's date in place of its hash. This runs after asv's own scripts and before its first page is drawn.
$(document).ready(function () {
  "use strict";
  var asv = $.asv;

  function dateOf(revision) {
    var time = asv.main_json.revision_to_date[revision];
    return time === undefined ? undefined : new Date(time).toISOString().slice(0, 10);
  }
  asv.get_commit_hash = dateOf;

  // A snapshot's date is midnight UTC, which west of Greenwich would read as the month before.
  asv.format_date_yyyymmdd = asv.format_date_yyyymmdd_hhmm = function (date) {
    return date.toISOString().slice(0, 10);
  };

  // Addresses separate the two ends of a range with "-", so they keep the hashes.
  var formatAddress = asv.format_hash_string;
  asv.format_hash_string = function (info) {
    var params = $.extend({}, info.params);
    if (params.commits) {
      params.commits = params.commits.map(function (commits) {
        return commits.replace(/\d{4}-\d\d-\d\d/g, function (day) {
          var hashes = asv.main_json.revision_to_hash;
          var revision = Object.keys(hashes).find(function (r) { return dateOf(r) === day; });
          return hashes[revision].slice(0, asv.main_json.hash_length);
        });
      });
    }
    return formatAddress({ location: info.location, params: info.params && params });
  };

  // A graph opens on the date scale unless its address asks for another.
  function openOnDates() {
    var info = asv.parse_hash_string(window.location.hash);
    if (asv.main_json.benchmarks[info.location[0]] && !info.params["x-axis-scale"]) {
      info.params["x-axis-scale"] = ["date"];
      window.history.replaceState(null, "", formatAddress(info));
    }
  }
  $(window).on("hashchange", openOnDates);

  // asv labels a step between neighbouring commits with only the later one. Label it with both months.
  function namePairs(list) {
    list.regressions.forEach(function (regression) {
      regression[regression.length - 1].forEach(function (jump) {
        if (jump[0] === null) jump[0] = jump[1] - 1;
      });
    });
  }

  $.ajaxPrefilter(function (options, original, request) {
    if (/^regressions\.json/.test(options.url)) request.done(namePairs);
    if (/^index\.json/.test(options.url)) {
      request.done(function (index) {
        asv.main_json = index;
        openOnDates();
      });
    }
  });
});
