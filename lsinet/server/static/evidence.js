// Why the selected class is suggested: beside the record, and marked in it.

import { $, fill, h, meter, percent } from "./dom.js";
import { recordItem } from "./search.js";

const WORDS = /([\p{L}\p{M}\p{N}]+)/u;
const points = (weight) => (weight < 0.005 ? "<1" : `+${Math.round(weight * 100)}`);

export const reasonsOf = (row) => (row?.because ?? []).filter(({ weight }) => weight > 0);

export function drawEvidence(row) {
  const reasons = reasonsOf(row), top = reasons[0]?.weight;
  markRecord(new Map(reasons.map(({ term, weight }) => [term, percent(0.12 + (0.68 * weight) / top)])));
  if (!row) return fill($("evidence"), h("p.quiet", {}, "A suggestion's reasons and precedents appear here."));
  fill(
    $("evidence"),
    h("p.eyebrow", {}, "Why this class"),
    h("h2", { dir: "auto" }, row.label),
    row.score == null && h("p.quiet", {}, "The model did not suggest it. Once saved, it counts for similar records."),
    row.accepted && h("p.quiet", {}, "A person accepted it for this record."),
    !row.accepted && reasons.length > 0 && [
      h("h3", {}, "What weighs most"),
      h("p.quiet", {}, "Points of confidence that each one adds"),
      h("ul.reasons", {}, reasons.map(({ term, label, weight }) => h(
        "li", {}, h("bdi", {}, label ?? term), meter(weight / top), h("span.number", {}, points(weight)),
      ))),
    ],
    row.precedents && [
      h("h3", {}, "Precedents"),
      h("p.quiet", {}, row.precedents.length ? "The most similar records with this class" : "No record has it yet."),
      h("ol.records", {}, row.precedents.map((one) => recordItem(one, one.cosine))),
    ],
  );
}

function markRecord(weights) {
  for (const chip of $("record").querySelectorAll("[data-term]")) {
    chip.style.setProperty("--weight", weights.get(chip.dataset.term) ?? "0%");
  }
  for (const text of $("record").querySelectorAll("[data-input]")) {
    fill(text, text.textContent.split(WORDS).map((word) => {
      const weight = weights.get(word.toLowerCase());
      return weight ? h("mark", { "--weight": weight }, word) : word;
    }));
  }
}
