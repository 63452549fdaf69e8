// The autocompleting box, and the form for typing a record.

import { call, model } from "./api.js";
import { count, fill, h, latest } from "./dom.js";

let fields = 0;

function field(label, input, ...more) {
  input.id = `field-${++fields}`;
  return h("div.field", {}, h("label", { for: input.id }, label), input, more);
}

/** A combobox of descriptors (`terms`) or `classes`. Its last option is what was typed, as it stands. */
export function picker(kind, label, placeholder, pick) {
  let options = [], active = 0, pending;
  const list = h("ul", { role: "listbox", id: `options-${fields}`, "aria-label": label, hidden: "" });
  const input = h("input", {
    role: "combobox", "aria-autocomplete": "list", "aria-expanded": false, "aria-controls": list.id,
    autocomplete: "off", spellcheck: false, maxlength: 200, dir: "auto", placeholder,
  });

  function show(found) {
    [options, active] = [found, Math.min(active, Math.max(0, found.length - 1))];
    fill(list, options.map((option, at) => h(
      "li",
      {
        role: "option", id: `${list.id}-${at}`, "aria-selected": at === active,
        onmousedown: (event) => (event.preventDefault(), choose(option)),
      },
      h("bdi", {}, option.label),
      option.label !== option.id && h("span.quiet", {}, option.id),
      h("span.quiet", {}, option.isNew ? "new" : count(option.records, "record")),
    )));
    list.hidden = !options.length;
    list.classList.toggle("above", input.getBoundingClientRect().top > innerHeight / 2);
    input.ariaExpanded = !list.hidden;
    if (list.hidden) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", `${list.id}-${active}`);
  }

  const complete = latest(
    (typed) => (typed ? call("GET", "complete", { query: { kind, typed } }) : []),
    (found, typed) => {
      const same = (name) => name.toLowerCase() === typed.toLowerCase();
      const known = !typed || found.some(({ id, label }) => same(id) || same(label));
      active = 0;
      show(known ? found : [...found, { id: typed, label: typed, isNew: true }]);
    },
  );

  function choose(option) {
    input.value = "";
    complete("");
    show([]);
    pick(option);
  }

  input.oninput = () => (pending = complete(input.value.trim()));
  input.onblur = () => complete("");
  input.onkeydown = async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const isOurs = event.key === "Enter" ? input.value.trim() : options.length && (step || event.key === "Escape");
    if (!isOurs || event.isComposing) return;
    event.preventDefault();
    if (step) {
      active = (active + step + options.length) % options.length;
      show(options);
    } else if (event.key === "Escape") show([]);
    else {
      await (options.length ? pending : input.oninput()); // a quick typist's Enter beats the answer
      if (options.length) choose(options[active]);
    }
  };
  return field(label, input, list);
}

/** Boxes for the model's fields, which edit `record` in place. `labels` names its descriptors. */
export function recordForm(record, labels, changed) {
  const { terms, text, title } = model.fields;
  const boxes = (text.length ? text : ["query"]).map((name, at) => {
    const input = h(at ? "textarea" : "input", { dir: "auto", autocomplete: "off" });
    input.value = record.text[name] ?? "";
    input.oninput = () => {
      record.text[name] = input.value;
      if (name === title) record.title = input.value;
      changed();
    };
    return field(text.length ? name[0].toUpperCase() + name.slice(1) : "Title or words", input);
  });
  if (!terms.length) return boxes;

  const chips = h("ul.chips", { "aria-label": "Chosen descriptors" });
  const box = picker("terms", "Descriptors", "Type to pick one", ({ field = terms[0], id, label }) => {
    labels[id] = label;
    set(field, [...new Set(record.terms[field]).add(id)]);
  });
  function set(name, values) {
    record.terms[name] = values;
    draw();
    box.querySelector("input").focus();
    changed();
  }
  function draw() {
    fill(chips, Object.entries(record.terms).map(([name, values]) => values.map((value) => h(
      "li", { "data-term": value }, labels[value],
      h("button", {
        "aria-label": `Remove ${labels[value]}`,
        onclick: () => set(name, values.filter((other) => other !== value)),
      }, "×"),
    ))));
  }
  draw();
  return [boxes, box, chips];
}

export const blankRecord = () => ({
  id: "query", title: "", terms: {}, text: Object.fromEntries(model.fields.text.map((name) => [name, ""])),
});
export const isBlank = ({ terms, text }) => ![...Object.values(terms), ...Object.values(text)].join("").trim();
