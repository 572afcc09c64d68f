"use strict";
// A reader's marks on the judge's verdicts, as the file that `expertbank judge check` reads.
const labels = new Map();

function marking(row, side) {
  if (!side.judged) return null;
  const passed = !side.problem;
  const buttons = [["Right", passed], ["Wrong", !passed]].map(([text, shouldPass]) => {
    const button = document.createElement("button");
    button.append(text);
    button.value = shouldPass ? "pass" : "fail";
    button.addEventListener("click", () => {
      if (labels.get(side)?.label === button.value) labels.delete(side);
      else labels.set(side, { name: row.name, answer: side.answer, ...side.judged, label: button.value });
      show();
    });
    return button;
  });
  function show() {
    for (const button of buttons) button.setAttribute("aria-pressed", labels.get(side)?.label === button.value);
    document.getElementById("labels").hidden = !labels.size;
    document.getElementById("download").textContent = `Download ${labels.size} label${labels.size === 1 ? "" : "s"}`;
  }
  show();
  const group = document.createElement("p");
  group.className = "marking";
  group.append(`The judge ${passed ? "passed" : "failed"} this answer.`, ...buttons);
  return group;
}

document.getElementById("download").addEventListener("click", () => {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([...labels.values()].map((each) => `${JSON.stringify(each)}\n`)));
  link.download = "labels.jsonl";
  link.click();
});
