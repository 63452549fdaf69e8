// Search among the indexed records.

import { call, model } from "./api.js";
import { $, count, fill, h, latest } from "./dom.js";
import { blankRecord, isBlank, recordForm } from "./forms.js";

let last = [null, ""];

const find = latest(
  (wanted) => wanted
    ? call("POST", "search", { body: { ...wanted, method: $("method").value } }).catch((error) => error)
    : [],
  (hits, wanted, what) => {
    last = [wanted, what];
    fill($("hits"), hits.map?.((hit) => recordItem(hit, hit.score)));
    $("search-status").textContent = hits.message ?? (wanted ? `${count(hits.length, "record")} ${what}` : "");
  },
  80,
);

/** A precedent or a hit. */
export function recordItem({ id, title, about, classes, corrected }, score) {
  const name = title || about;
  return h(
    "li", {},
    h("span.name", { dir: "auto" }, name),
    h("span.number", {}, h("span.unseen", {}, "similarity "), score.toFixed(2)),
    classes && h("ul.chips", { "aria-label": "Classes" }, classes.map(({ label }) => h("li", {}, label))),
    h("span.quiet", {}, id === "query" ? "typed in" : id, corrected && h("span.tag", {}, "reviewed")),
    !corrected && h("button.link", {
      "aria-label": `More like ${id}`, onclick: () => openSearch({ like: id }, `like ${id}`),
    }, "More like it"),
  );
}

export function openSearch(wanted = null, what = "") {
  const record = blankRecord();
  fill($("search-form"), recordForm(record, {}, () => find(isBlank(record) ? null : { record }, "found")));
  fill($("hits"));
  if (!$("search").open) $("search").showModal();
  $("search-form").querySelector("input").focus();
  find(wanted, what);
}

fill($("method"), model.methods.map((name) => h("option", {}, name)));
$("method").onchange = () => find(...last);
