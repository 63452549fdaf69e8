// The download dialog.

import { call, model } from "./api.js";
import { $, confirmed, count, fill, h, say } from "./dom.js";
import { isDecided } from "./views.js";

const FORMATS = { csv: "CSV", xlsx: "Excel workbook", jsonl: "JSON Lines", mrc: "MARC 21", xml: "MARCXML" };

/** `file` is the open one, if any, with the formats that it can be written in. */
export async function download(file, queue) {
  const own = queue.filter((item) => !item.typed), unsaved = queue.filter((item) => item.changed).length;
  const left = own.filter((item) => !isDecided(item) && !item.classes.length).length;
  fill($("what"), file && h("option", { value: "file" }, file.name), h("option", {}, "All reviewed records"));
  $("fill").checked = false;
  $("fill-label").textContent = `Give the ${count(left, "record")} not yet reviewed the model's likely classes`;
  $("what").onchange = () => {
    const ofFile = $("what").value === "file";
    fill($("format"), (ofFile ? file.formats : ["csv", "xlsx"]).map((value) => h("option", { value }, FORMATS[value])));
    $("unreviewed").hidden = !(ofFile && left);
    $("download-note").textContent = [
      "Reviewed records get the classes that were saved.",
      ofFile && own.some((item) => isDecided(item) && item.classes.length) && "Rejected ones are taken out, a cataloguer's too.",
      unsaved && `Changes to ${count(unsaved, "record")} are not saved, and are left out.`,
    ].filter(Boolean).join(" ");
  };
  $("what").onchange();
  if (!(await confirmed($("download")))) return;
  const format = $("format").value, ofFile = $("what").value === "file";
  say("Preparing the download…");
  const blob = await (ofFile
    ? call("POST", "download", { query: { name: file.name, format, fill: $("fill").checked }, body: file.content })
    : call("GET", "decisions", { query: { format } }));
  const name = `${ofFile ? file.name.replace(/\.\w+(\.gz)?$/i, "") : model.id}-reviewed.${format}`;
  const link = h("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  say(`Downloaded ${name}.`);
}
