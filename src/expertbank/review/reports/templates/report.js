"use strict";
const PAGE = 100;
const MOST_DIFF_CELLS = 4e6;
const { files, rows } = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
let outcome = "all";
let matching = [];

// Strings become text nodes, so nothing from a model is ever parsed as HTML.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

// For each side, which of its words belong to a longest common subsequence.
function shared(left, right) {
  const kept = [new Set(), new Set()];
  const width = right.length + 1;
  const longest = new Uint16Array((left.length + 1) * width);
  const same = (i, j) => left[i].trim() === right[j].trim();
  for (let i = left.length - 1; i >= 0; i--)
    for (let j = right.length - 1; j >= 0; j--) {
      const at = i * width + j;
      longest[at] = same(i, j) ? longest[at + width + 1] + 1 : Math.max(longest[at + width], longest[at + 1]);
    }
  for (let i = 0, j = 0; i < left.length && j < right.length; ) {
    if (same(i, j)) {
      kept[0].add(i++);
      kept[1].add(j++);
    } else if (longest[(i + 1) * width + j] >= longest[i * width + j + 1]) i++;
    else j++;
  }
  return kept;
}

function marked(base, head) {
  const words = [base, head].map((text) => text?.match(/\s*\S+\s*/g) ?? []);
  if (!base || !head || words[0].length * words[1].length > MOST_DIFF_CELLS) return [[base], [head]];
  const kept = shared(...words);
  return ["del", "ins"].map((tag, side) => words[side].map((word, at) => (kept[side].has(at) ? word : make(tag, "", word))));
}

function side(name, row, shown, parts) {
  const { tally, answer, problem, quote } = shown;
  if (answer === null) return null;
  return make(
    "div", "",
    make("h3", "", `${name} passed ${tally}`),
    answer ? make("pre", "", ...parts) : make("p", "quiet", "(empty)"),
    problem && make("p", "problem", `This answer ${problem}`),
    quote && make("p", "quiet", `The judge quotes “${quote}”`),
    marking(row, shown),
  );
}

function stepTable(steps) {
  if (!steps.length) return "";
  const line = (tag, className, cells) => make("tr", className, ...cells.map((text) => make(tag, "", text)));
  return make(
    "table", "steps",
    line("th", "", ["Step", ...["Base", "Head"].slice(-steps[0].sides.length)]),
    ...steps.map(({ label, differs, sides }) => line("td", differs && "differs", [label, ...sides])),
  );
}

function fill(details, row) {
  if (details.children.length > 1) return;
  const [base, head] = marked(row.base.answer, row.head.answer);
  details.append(
    make("p", "question", row.question),
    row.note ? make("p", "note", row.note) : "",
    stepTable(row.steps),
    make("div", "answers", side("Base", row, row.base, base), side("Head", row, row.head, head)),
  );
}

function entry(row, open) {
  const where = files.length > 1 ? `${files[row.file]} · ` : "";
  const tallies = make("span", "quiet", `${where}base ${row.base.tally} · head ${row.head.tally}`);
  const badge = make("span", `badge ${row.standing.replaceAll(" ", "-")}`, row.standing);
  const details = make("details", "", make("summary", "", tallies, badge, row.name));
  details.addEventListener("toggle", () => fill(details, row));
  details.open = open;
  return details;
}

function showMore() {
  const from = byId("rows").children.length;
  const next = matching.slice(from, from + PAGE);
  byId("rows").append(...next.map((row, at) => entry(row, from + at < 3 && row.standing === "regressed")));
  byId("count").textContent = `Showing ${(from + next.length).toLocaleString("en")} of ${matching.length.toLocaleString("en")}`;
  byId("more").hidden = from + next.length === matching.length;
}

function filter() {
  const wanted = byId("search").value.trim().toLowerCase();
  const mentions = (row) =>
    (row.text ??= [files[row.file], row.name, row.question, row.base.answer, row.head.answer].join("\n").toLowerCase()).includes(wanted);
  matching = rows.filter((row) => (outcome === "all" || row.standing === outcome) && (!wanted || mentions(row)));
  for (const button of byId("outcomes").children) button.setAttribute("aria-pressed", button.value === outcome);
  byId("rows").replaceChildren();
  showMore();
}

const counts = new Map([["all", rows.length]]);
for (const { standing } of rows) counts.set(standing, (counts.get(standing) ?? 0) + 1);
for (const [name, count] of counts) {
  const button = make("button", "", `${name} (${count.toLocaleString("en")})`);
  button.value = name;
  button.addEventListener("click", () => {
    outcome = name;
    filter();
  });
  byId("outcomes").append(button);
}
byId("search").addEventListener("input", filter);
byId("more").addEventListener("click", showMore);
byId("scenarios").hidden = !rows.length;
filter();
