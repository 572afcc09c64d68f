// The drafts of one drill. Each tab writes under a key of its own, so no tab can overwrite another's.

import { browser, newId, shortTime, tab, wasReloaded } from "./storage.js";

const MOST_DRAFTS = 20;

function element(name, textContent, onclick = null) {
  return Object.assign(document.createElement(name), { textContent, onclick }, onclick && { type: "button" });
}

export class Drafts {
  #form;
  #box;
  #open;
  #prefix;
  #key;

  /** `open` puts a draft's text in the box. */
  constructor(form, open) {
    this.#form = form;
    this.#box = form.elements.solution;
    this.#open = open;
    this.#prefix = `draft:${form.dataset.drill}`;
    // A duplicated tab inherits its original's key, so only a reload may keep it.
    this.#key = (wasReloaded && tab.recall(this.#prefix)?.key) || this.#newKey();
    addEventListener("storage", () => this.list());
  }

  /** What was asked for with Revise, or this tab's own text, or the newest draft since the last score. */
  opening() {
    const { lastScored, revising } = this.#form.dataset;
    const own = tab.recall(this.#prefix);
    let text = this.#box.defaultValue;
    if (revising !== undefined) history.replaceState(null, "", location.pathname); // A reload must not undo edits.
    else if (own && (wasReloaded || own.after === lastScored)) text = own.text;
    else text = this.#all().find(({ after }) => (after ?? lastScored) === lastScored)?.text ?? text;
    tab.remember(this.#prefix, this.#entry(text));
    return text;
  }

  /** Gives whether the text will outlive the tab. */
  save() {
    const entry = this.#entry(this.#box.value);
    tab.remember(this.#prefix, entry);
    const saved = browser.remember(this.#key, entry);
    this.list();
    return saved;
  }

  /** Keeps the box's text as it is now. Later edits go to a new draft. */
  setAside() {
    const saved = this.save();
    this.#key = this.#newKey();
    return saved;
  }

  forget(text) {
    for (const draft of this.#all()) if (draft.text === text) browser.remember(draft.key, null);
    this.list();
  }

  /** Shows each draft that differs from the box, and gives how many do. */
  list() {
    const all = this.#all();
    const distinct = all.filter(({ text }, index) => all.findIndex((each) => each.text === text) === index);
    for (const { key } of distinct.slice(MOST_DRAFTS)) browser.remember(key, null);
    const nothingNew = [this.#box.value, this.#form.dataset.starter];
    const others = distinct.slice(0, MOST_DRAFTS).filter(({ text }) => text.trim() && !nothingNew.includes(text));
    const section = this.#form.querySelector("#drafts");
    section.querySelector("ul").replaceChildren(...others.map((draft) => this.#row(draft)));
    section.querySelector("summary span").textContent = `Other drafts (${others.length})`;
    section.hidden = !others.length;
    return others.length;
  }

  #row({ text, at }) {
    const [lines, shown] = [text.trimEnd().split("\n"), this.#box.value.split("\n")];
    const about = element("span", `${at ? shortTime(at) : "Earlier"}, ${lines.length} ${lines.length > 1 ? "lines" : "line"}`);
    about.append(element("code", lines.find((line) => line.trim() && !shown.includes(line)) ?? lines[0]));
    const row = document.createElement("li");
    const discard = () => confirm("Delete this draft for good?") && this.forget(text);
    row.append(about, element("button", "Open", () => this.#open(text)), element("button", "Delete", discard));
    return row;
  }

  /** Newest first. Release 1.0 kept one draft, as a bare string. */
  #all() {
    return browser
      .keys(this.#prefix)
      .map((key) => [key, browser.recall(key)])
      .map(([key, stored]) => (typeof stored === "string" ? { key, text: stored, at: 0 } : { ...stored, key }))
      .filter(({ text }) => typeof text === "string")
      .sort((first, second) => second.at - first.at);
  }

  #entry(text) {
    return { key: this.#key, text, at: Date.now(), after: this.#form.dataset.lastScored };
  }

  #newKey() {
    return `${this.#prefix}:${newId()}`;
  }
}
