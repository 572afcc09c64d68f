// A textarea with line numbers, indentation keys and drafts that outlive the page.

import { Drafts } from "./drafts.js";

const INDENT = "    ";

export class Editor {
  #box;
  #gutter;
  #drafts;
  #note;
  #unsaved = false;
  #tabLeaves = false;

  constructor(form) {
    this.#box = form.elements.solution;
    this.#gutter = form.querySelector(".gutter");
    this.#note = form.querySelector("#draft");
    this.#drafts = new Drafts(form, (text) => this.#replace(text, "The other draft is open."));
    this.#box.value = this.#drafts.opening();
    this.#drafts.list();
    this.#numberLines();
    this.#box.addEventListener("input", () => {
      this.#unsaved = !this.#drafts.save();
      this.#note.textContent = this.#unsaved ? "This browser cannot save a draft" : "Draft saved";
      this.#numberLines();
    });
    this.#box.addEventListener("scroll", () => this.#gutter?.scrollTo(0, this.#box.scrollTop));
    this.#box.addEventListener("keydown", (event) => this.#onKey(event));
    form.querySelector("#restart").addEventListener("click", () => this.#replace(form.dataset.starter, "Back at the start."));
    addEventListener("beforeunload", (event) => this.#unsaved && event.preventDefault());
  }

  /** The server has this text now. A draft that has moved on from it is kept. */
  submitted(solution) {
    this.#drafts.forget(solution);
    if (this.#box.value === solution) this.#unsaved = false;
  }

  /** What was in the box stays as a draft, and one undo away. */
  #replace(text, said) {
    if (this.#box.readOnly || this.#box.value === text) return;
    const kept = this.#drafts.setAside();
    if (!kept && !confirm("This browser cannot keep what is in the box. Replace it all the same?")) return;
    this.#box.focus();
    this.#box.select();
    this.#type(text);
    this.#box.setSelectionRange(0, 0);
    this.#box.scrollTop = 0;
    this.#note.textContent = kept && this.#drafts.list() ? `${said} What you had is under Other drafts.` : said;
  }

  selectLine(number) {
    const lines = this.#box.value.split("\n");
    const start = lines.slice(0, number - 1).reduce((sum, line) => sum + line.length + 1, 0);
    this.#box.focus({ preventScroll: true });
    this.#box.setSelectionRange(start, start + (lines[number - 1] ?? "").length);
    this.#box.scrollTop = (number - 3) * parseFloat(getComputedStyle(this.#box).lineHeight);
  }

  #numberLines() {
    if (!this.#gutter) return;
    this.#gutter.textContent = this.#box.value.split("\n").map((_, index) => index + 1).join("\n");
    this.#gutter.scrollTop = this.#box.scrollTop;
  }

  #onKey(event) {
    if (event.key === "Shift" || event.isComposing) return;
    const tabLeaves = this.#tabLeaves;
    this.#tabLeaves = event.key === "Escape";
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.#box.form.requestSubmit();
    else if (this.#box.readOnly || event.ctrlKey || event.metaKey || event.altKey) return;
    else if (event.key === "Tab" && !tabLeaves) this.#indent(event.shiftKey);
    else if (event.key === "Enter" && this.#gutter) this.#breakLine();
    else return;
    event.preventDefault();
  }

  #lineStart() {
    return this.#box.value.slice(0, this.#box.selectionStart).lastIndexOf("\n") + 1;
  }

  #breakLine() {
    const line = this.#box.value.slice(this.#lineStart(), this.#box.selectionStart);
    this.#type(`\n${line.match(/^[ \t]*/)[0]}${/[:{[(]\s*$/.test(line) ? INDENT : ""}`);
  }

  #indent(outward) {
    const { value, selectionStart, selectionEnd } = this.#box;
    if (selectionStart === selectionEnd && !outward) return this.#type(INDENT);
    const start = this.#lineStart();
    const end = `${value}\n`.indexOf("\n", Math.max(selectionStart, selectionEnd - 1));
    const lines = value.slice(start, end);
    const moved = outward ? lines.replace(/^( {1,4}|\t)/gm, "") : lines.replace(/^(?=.)/gm, INDENT);
    if (moved === lines) return;
    this.#box.setSelectionRange(start, end);
    this.#type(moved);
    const caret = Math.max(start, selectionStart + moved.length - lines.length);
    if (selectionStart === selectionEnd) this.#box.setSelectionRange(caret, caret);
    else this.#box.setSelectionRange(start, start + moved.length);
  }

  #type(text) {
    // Deprecated, but still the only way to edit that keeps the undo history.
    if (document.execCommand("insertText", false, text)) return;
    this.#box.setRangeText(text, this.#box.selectionStart, this.#box.selectionEnd, "end");
    this.#box.dispatchEvent(new Event("input"));
  }
}
