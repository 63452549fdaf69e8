// Draws the queue, the record and its classes. An item is a record with the state of its review.

import { model } from "./api.js";
import { $, count, fill, h, meter, percent } from "./dom.js";
import { drawEvidence, reasonsOf } from "./evidence.js";
import { recordForm } from "./forms.js";

const AROUND = 100; // items drawn on each side of the current one, since a file may hold 50,000
const LONGEST_TEXT = 20_000;

const marked = (item, mark) => [...item.marks].filter(([, own]) => own === mark).map(([id]) => id);
export const isDecided = (item) => item.decided != null;

export function drawQueue(queue, current, file, go) {
  const done = queue.filter(isDecided).length, at = Math.max(0, queue.indexOf(current));
  [$("drop").hidden, $("progress").hidden] = [Boolean(file), !queue.length];
  $("file-name").textContent = file?.name ?? "Typed records";
  Object.assign($("done"), { max: queue.length || 1, value: done });
  $("tally").textContent = `${done.toLocaleString("en")} of ${queue.length.toLocaleString("en")} reviewed`;
  fill($("queue"), queue.slice(Math.max(0, at - AROUND), at + AROUND).map((item) => h("li", {}, h(
    isDecided(item) ? "button.decided" : "button",
    { "aria-current": item === current, tabindex: item === queue[at] ? 0 : -1, onclick: () => go(item) },
    h("span", { dir: "auto" }, item.about || "Empty record"),
    h("span.quiet", {}, item.typed ? "typed in" : item.record.id,
      isDecided(item) ? ` · ${count(item.decided, "class", "classes")}` : item.classes.length > 0 && " · indexed",
      item.changed && " · not saved"),
    isDecided(item)
      ? h("span.state", { role: "img", "aria-label": "reviewed" }, "✓")
      : h("span.state.quiet", { title: "The chance that the model has every class right" }, percent(item.certainty)),
  ))));
  $("queue").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
}

export function drawRecord(item, queue, changed) {
  const { record, labels } = item, at = queue.indexOf(item), texts = Object.values(record.text);
  const title = at < 0 ? "New record" : record.title;
  $("where").textContent = at < 0 ? "" : [
    `Record ${(at + 1).toLocaleString("en")} of ${queue.length.toLocaleString("en")}`, !item.typed && record.id, isDecided(item) && "reviewed",
  ].filter(Boolean).join(" · ");
  $("record").parentNode.scrollTop = 0;
  $("title").textContent = title || "Untitled";
  $("title").classList.toggle("none", !title);
  $("title").toggleAttribute("data-input", at >= 0 && texts.includes(title));
  fill($("content"), at < 0 ? recordForm(record, labels, changed) : [
    texts.filter((text) => text && text !== title).map((text) => h(
      "p.text", { dir: "auto", tabindex: 0, "data-input": "" }, text.slice(0, LONGEST_TEXT),
    )),
    Object.entries(record.terms).map(([field, values]) => h(
      "ul.chips", { "aria-label": field },
      values.map((value) => h("li", { "data-term": value, dir: "auto" }, labels[value] ?? value)),
    )),
    h("button.link", { "data-do": "similar", "aria-keyshortcuts": "S" }, "Similar records"),
  ]);
}

export function drawClasses(item, toggle, select) {
  fill($("suggestions"), item.rows.map((row, at) => {
    const mark = item.marks.get(row.id), because = reasonsOf(row).slice(0, 3).map((one) => one.label ?? one.term);
    const tag = row.accepted ? "saved" : row.inRecord ? "in the record" : row.isNew ? "new" : row.added && "added";
    const code = row.label !== row.id && row.id.replace(/^https?:.*[/#](?=.)/, "");
    const confidence = row.score == null ? "" : percent(row.score);
    return h(
      mark ? `li.${mark}` : "li",
      { onclick: () => select(at) },
      h("kbd", { "aria-hidden": true }, at < 9 && `${at + 1}`),
      h("input", {
        type: "checkbox", checked: mark === "accepted" ? "" : null,
        "aria-label": [row.label, code, confidence, tag, mark === "rejected" && mark].filter(Boolean).join(", "),
        "aria-description": because.length ? `because of ${because.join(", ")}` : null,
        onfocus: () => select(at, false), onchange: () => toggle(at, "accepted"),
      }),
      h("span", {},
        h("bdi.name", {}, row.label),
        code && h("span.quiet", { title: row.id }, code),
        tag && h("span.tag", {}, tag)),
      confidence ? meter(row.score) : h("span.meter"),
      h("span.number", {}, confidence),
      h("button", {
        "aria-label": `Reject ${row.label}`, "aria-pressed": mark === "rejected", onclick: () => toggle(at, "rejected"),
      }, mark === "rejected" ? "Rejected" : "Reject"),
    );
  }));
  const inputs = model.fields.terms.length ? "Type a title or pick descriptors" : "Type a title";
  $("nothing").hidden = item.rows.length > 0;
  $("nothing").textContent = item.reason ? `No suggestion: ${item.reason}.` : `${inputs} to see suggestions.`;
  const accepted = marked(item, "accepted").length;
  $("save").firstChild.textContent = accepted ? `Save ${count(accepted, "class", "classes")}` : "Save";
  $("save").disabled = !item.marks.size;
  drawSelection(item);
}

export function drawSelection(item) {
  [...$("suggestions").children].forEach((row, at) => row.classList.toggle("selected", at === item.selected));
  drawEvidence(item.rows[item.selected]);
}
