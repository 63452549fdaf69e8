// The review: its state, what a person can do, and the keys for it.

import { call, model, server } from "./api.js";
import { $, count, fill, h, latest, say, warn } from "./dom.js";
import { download } from "./download.js";
import { blankRecord, isBlank, picker } from "./forms.js";
import { openSearch } from "./search.js";
import { drawClasses, drawQueue, drawRecord, drawSelection, isDecided } from "./views.js";

let queue = [], file = null, item, draft;
let undos = []; // each takes one step back
let work = Promise.resolve(), typingAhead = false; // whether a class is being typed since the last action was asked for
const addBox = () => $("add").querySelector("input");

// `marks` says of a class whether it is "accepted" or "rejected"; `changed`, whether a person's are unsaved.
const newItem = (known) => ({ classes: [], labels: {}, rows: [], marks: new Map(), selected: 0, ...known });
const newDraft = () => newItem({ record: blankRecord(), typed: true });

/** Actions run one after another, so keys pressed ahead of the server reach the record they were meant for. */
function enqueue(action, ...values) {
  typingAhead = false;
  work = work.then(() => (warn(null), action(...values))).catch((error) => (say(""), warn(error)));
}

/** Takes the model's answer. Its assigned classes start ticked, unless a person has spoken. */
function takeAnswer({ suggestions = [], rejected = [], labels, reason, decided }, own) {
  const rows = new Map(own.rows.filter((row) => row.added && own.changed).map((row) => [row.id, row]));
  const kept = own.changed ? own.rows.filter((row) => own.marks.has(row.id)) : [];
  for (const row of [...suggestions, ...rejected]) rows.set(row.id, { ...rows.get(row.id), ...row });
  for (const row of own.classes) rows.set(row.id, { ...rows.get(row.id), ...row, inRecord: true });
  for (const { id, label } of kept) if (!rows.has(id)) rows.set(id, { id, label });
  Object.assign(own, { rows: [...rows.values()], reason, labels: Object.assign(own.labels, labels) });
  own.selected = Math.max(0, Math.min(own.selected, own.rows.length - 1));
  if (own !== draft) own.decided = decided;
  if (own.changed) return;
  const starts = (row) => (own.classes.length && decided == null ? row.inRecord : row.assigned);
  own.marks = new Map(own.rows.filter(starts).map(({ id }) => [id, "accepted"]));
  for (const { id } of rejected) own.marks.set(id, "rejected");
}

const ask = async ({ record }) => (isBlank(record) ? {} : call("POST", "suggest", { body: record }));
const suggestWhileTyping = latest(ask, (answer, own) => (takeAnswer(answer, own), own === item && redraw()), 120);

function redraw() {
  drawClasses(item, (at, mark) => enqueue(toggle, at, mark), select);
  drawQueue(queue, item, file, (other) => enqueue(go, other));
  $("undo").disabled = !undos.length;
  $("skip").hidden = item === draft;
}

function select(at, focus = true) {
  at = Math.max(0, Math.min(at, item.rows.length - 1));
  if (at !== item.selected) (item.selected = at), drawSelection(item);
  if (focus) ($("suggestions").children[at]?.querySelector("input") ?? $("title")).focus();
}

/** The model is asked afresh on every visit, since each decision may change what it says. */
async function go(other) {
  if (!other) return;
  $("suggestions").ariaBusy = true;
  takeAnswer(await ask(other).finally(() => ($("suggestions").ariaBusy = false)), other);
  item = other;
  drawRecord(item, queue, () => (work = Promise.allSettled([work, suggestWhileTyping(item).catch(warn)])));
  redraw();
  $("announcer").textContent = `${$("where").textContent}. ${item.about ?? ""}`;
  if (typingAhead && document.activeElement === addBox()) return; // or the rest of a name would act as keys
  addBox().value = ""; // a half-typed class was meant for the record before
  if (item === draft && isBlank(item.record)) $("content").querySelector("input").focus();
  else select(item.selected);
}

function change(message, edit) {
  const own = item, before = { marks: new Map(item.marks), rows: [...item.rows], changed: item.changed, selected: item.selected };
  undos.push(async () => (await go(Object.assign(own, before)), say(`Undone: ${message}`)));
  edit();
  item.changed = true;
  redraw();
  say(message);
}

function setMark(at, mark) {
  const row = item.rows[at];
  if (!row) return;
  item.selected = at;
  const verb = { accepted: "Accepted", rejected: "Rejected" }[mark] ?? "Unmarked";
  change(`${verb} ${row.label}.`, () => (mark ? item.marks.set(row.id, mark) : item.marks.delete(row.id)));
  select(at);
}

/** To untick what the model assigned is to reject it. */
function toggle(at, mark) {
  const row = item.rows[at], otherwise = mark === "accepted" && (row?.assigned || row?.inRecord) ? "rejected" : null;
  setMark(at, item.marks.get(row?.id) === mark ? otherwise : mark);
}

function addClass({ id, label, isNew }) {
  const at = item.rows.findIndex((row) => row.id === id);
  if (at >= 0) return setMark(at, "accepted");
  change(`Added ${label}.`, () => {
    item.rows.unshift({ id, label, isNew, added: true });
    item.marks.set(id, "accepted");
    item.selected = 0;
  });
  select(0);
}

async function save() {
  const own = item, { record, marks, rows, changed } = own;
  if (!marks.size) return say("Tick, reject or add a class first, or skip the record.");
  // What the model missed comes first: that is the correction.
  const ticked = rows.filter(({ id }) => marks.get(id) === "accepted");
  const accepted = ticked.sort((a, b) => !b.assigned - !a.assigned).map(({ id }) => id);
  const isRejected = ({ id, inRecord }) => (marks.has(id) ? marks.get(id) === "rejected" : inRecord);
  const body = { record, accepted, rejected: rows.filter(isRejected).map(({ id }) => id) };
  const { number } = await call("POST", "decisions", { body });
  const wasDraft = own === draft;
  undos.push(async () => {
    await call("DELETE", `decisions/${number}`);
    if (wasDraft) [queue, draft] = [queue.filter((other) => other !== own), own];
    await go(Object.assign(own, { marks, rows, changed }));
    say("Took the saved decision back.");
  });
  Object.assign(own, { decided: accepted.length, changed: false, selected: 0 });
  if (wasDraft) {
    own.about = [...Object.values(record.text), ...Object.values(record.terms).flat().map((id) => own.labels[id])]
      .filter(Boolean).join("; ");
    queue.unshift(own);
    draft = newDraft();
  }
  const at = queue.indexOf(own), isOpen = (other) => !isDecided(other);
  const next = wasDraft ? draft : queue.slice(at).find(isOpen) ?? queue.find(isOpen);
  await go(next ?? own);
  say(next ? `Saved ${count(accepted.length, "class", "classes")}.` : "Saved. All are reviewed: press D to download.");
}

async function undo() {
  if (!undos.length) return say("There is nothing to undo.");
  await undos.at(-1)();
  undos.pop();
  $("undo").disabled = !undos.length;
}

async function openFile(chosen) {
  if (!chosen) return;
  if (queue.some((own) => own.changed) && !confirm("Some ticks are not saved. Open another file anyway?")) return;
  say(`Reading ${chosen.name}…`);
  const content = new Blob([await chosen.arrayBuffer()]); // a copy, in case the file changes on disk
  const answer = await call("POST", "file", { query: { name: chosen.name }, body: content });
  [file, queue, undos] = [{ name: chosen.name, content, formats: answer.formats }, answer.queue.map(newItem), []];
  await go(queue[0]);
  say(`Opened ${count(queue.length, "record")}.`);
  const empty = answer.empty.map((name) => `“${name}”`).join(" or ");
  if (empty) warn({ message: `No record in ${chosen.name} has ${empty}, which the model learnt from. Check the field names.` });
}

const markAndMove = (mark) => () => (setMark(item.selected, mark), select(item.selected + 1));
const actions = {
  save, undo,
  up: () => select(item.selected - 1),
  down: () => select(item.selected + 1),
  classes: () => select(item.selected),
  accept: markAndMove("accepted"),
  reject: markAndMove("rejected"),
  next: () => go(queue[queue.indexOf(item) + 1]),
  previous: () => go(queue[queue.indexOf(item) - 1]),
  fresh: () => go(draft),
  similar: () => openSearch({ record: item.record }, "like the one in review"),
  download: () => download(file, queue),
};
// These move the focus to where the next keys belong, so they cannot wait their turn.
const atOnce = {
  add: () => (addBox().focus(), (typingAhead = true)),
  search: () => openSearch(),
  open: () => $("file").click(),
  help: () => $("help").showModal(),
};
const KEYS = {
  arrowup: "up", k: "up", arrowdown: "down", j: "down", arrowleft: "previous", arrowright: "next",
  a: "accept", r: "reject", c: "add", "+": "add", enter: "save", u: "undo",
  n: "fresh", o: "open", d: "download", s: "similar", "/": "search", "?": "help",
};
const perform = (name) => (atOnce[name] ? atOnce[name]() : enqueue(actions[name]));

onkeydown = (event) => {
  const key = event.key?.toLowerCase(), { target } = event;
  if (event.defaultPrevented || event.isComposing || document.querySelector("dialog[open]")) return;
  if (target.matches("input:not([type=checkbox]), textarea")) {
    if (key === "escape" || (key === "enter" && target.matches("input"))) perform("classes");
    return;
  }
  if (key === "escape") return warn(null);
  if (target.matches("select") || (key === "enter" && target.matches("button, a"))) return;
  const modified = event.ctrlKey || event.metaKey, name = modified ? key === "z" && "undo" : KEYS[key];
  if (event.altKey || !(name || (!modified && /^[1-9]$/.test(key)))) return;
  event.preventDefault();
  if (!name) enqueue(toggle, key - 1, "accepted");
  else if (!(event.repeat && name === "save")) perform(name); // a held key must not approve a whole file
};
onclick = ({ target }) => {
  const name = target.closest("[data-do]")?.dataset.do;
  if (name) perform(name);
};
ondragover = (event) => (event.preventDefault(), document.body.classList.add("dropping"));
ondragleave = () => document.body.classList.remove("dropping");
ondrop = (event) => (event.preventDefault(), ondragleave(), enqueue(openFile, event.dataTransfer.files[0]));
onbeforeunload = (event) => void ([draft, ...queue].some((own) => own.changed) && event.preventDefault());
onunhandledrejection = ({ reason }) => warn(reason);
$("file").onchange = ({ target }) => (enqueue(openFile, target.files[0]), (target.value = ""));
$("model").onchange = ({ target }) => (location.search = new URLSearchParams({ model: target.value }));

fill($("model"), server.models.map(({ id }) => h("option", { selected: id === model.id ? "" : null }, id)));
$("about-model").textContent = `suggests ${model.fields.target} from ${count(model.records, "indexed record")}`;
fill($("add"), picker("classes", "Add a class", "+  Add a class", (option) => enqueue(addClass, option)));
$("add").querySelector("label").className = "unseen";
enqueue(go, (draft = newDraft()));
if (server.writing === "off") say("Saving is off: the server has no token.");
