// What a person would see in one frame, apart from what is only in its markup. Walks into shadow roots.
() => {
  const SKIPPED = new Set(["SCRIPT", "STYLE", "NOSCRIPT", "TEMPLATE", "TEXTAREA", "SELECT", "IFRAME"]);
  const NOT_ROWS = new Set(["P", "SPAN", "LABEL", "BUTTON", "FIELDSET", "FORM", "SECTION"]);
  const CHROME = "nav, header, footer, aside, [role=navigation], [role=menu], [role=tablist]";
  // All but the first are Streamlit's.
  const BUSY = `[aria-busy=true], [data-testid=stSkeleton],
    [data-test-script-state=initial], [data-test-script-state=running], [data-test-script-state=rerunRequested]`;
  const CLEAR = /^rgba\(.*, 0\)$/;
  const shown = [], hidden = [], typed = [], tables = new Map(), lists = [], painted = [], code = [];
  let asksForPassword = false, drawing = false, opaque = false, busy = false;

  const childrenOf = (element) =>
    element.shadowRoot ? element.shadowRoot.childNodes
    : element.tagName === "SLOT" && element.assignedNodes().length ? element.assignedNodes()
    : element.childNodes;

  // Many apps take a model's key in a password field, which is no login.
  const isForAKey = ({ name, id, placeholder, ariaLabel, labels }) =>
    /api[ _-]?key/i.test([name, id, placeholder, ariaLabel, labels?.[0]?.textContent].join());

  // An app's root has no height when all that it holds is positioned, and then it clips nothing.
  const letsSomethingOut = (element, style) =>
    [...element.querySelectorAll("*")].some((inner) => {
      const { position } = getComputedStyle(inner);
      const anchoredOutside = style.position === "static" && inner.parentNode === element;
      return position === "fixed" || (position === "absolute" && anchoredOutside);
    });

  const isConcealed = (element, style) => {
    if (style.display === "contents") return false;
    if (!element.checkVisibility() || +style.opacity < 0.05 || parseFloat(style.textIndent) < -999) return true;
    const placed = style.position === "absolute" || style.position === "fixed";
    if (!placed && style.overflow === "visible") return false;
    const box = element.getBoundingClientRect();
    const clipped = style.overflow !== "visible" && element !== document.body && (box.width <= 1 || box.height <= 1);
    const offScreen = placed && (box.right + scrollX < 0 || box.left < -999 || box.top + scrollY < -999);
    return offScreen || (clipped && !letsSomethingOut(element, style));
  };

  // Behind a picture or a positioned box, the colour is unknown.
  const backgroundOf = (style, inherited) =>
    style.backgroundImage !== "none" ? null
    : !CLEAR.test(style.backgroundColor) ? style.backgroundColor
    : style.position === "static" ? inherited : null;

  // A canvas grid, such as Streamlit's, keeps the rows in view as a table for screen readers.
  const readCanvas = (canvas) => {
    const grid = canvas.querySelector("table, [role=grid]");
    if (!grid) {
      const texts = canvas[Symbol.for("expertbank.painted")]?.map(({ text }) => text) ?? [];
      opaque ||= isLarge(canvas) && !texts.length;
      painted.push(...texts);
      return void shown.push(`\n${texts.join("\n")}\n`);
    }
    tables.set(grid, []);
    for (const row of grid.querySelectorAll("tr, [role=row]")) {
      const text = [...row.children].map((cell) => cell.textContent).join(" ");
      painted.push(text);
      shown.push(`\n${text}\n`);
      if (row.querySelector("td, [role=gridcell]")) tables.get(grid).push([shown.length - 1, shown.length]);
    }
  };

  const isLarge = (element) => {
    const { width, height } = element.getBoundingClientRect();
    return width >= 150 && height >= 100;
  };

  const declaredRows = (grid) => {
    const isHeader = (row) => row.querySelector("th, [role=columnheader]") && !row.querySelector("td, [role=gridcell]");
    const headers = [...grid.querySelectorAll("tr, [role=row]")].filter(isHeader).length;
    const count = parseInt(grid.getAttribute("aria-rowcount"));
    return count > 0 ? count - headers : null;
  };

  const walk = (element, around) => {
    if (element.tagName === "TEXTAREA") typed.push(element.value);
    if (SKIPPED.has(element.tagName)) return;
    const style = getComputedStyle(element);
    if (isConcealed(element, style)) return void hidden.push(element.textContent);
    drawing ||= element.matches("canvas, video") || (element.matches("svg, img") && isLarge(element));
    busy ||= element.matches(BUSY);
    if (element.tagName === "CANVAS") return readCanvas(element);
    if (element.tagName === "PRE" && /^\s*[[{]/.test(element.textContent)) code.push(element.textContent.slice(0, 5e6));
    if (element.tagName === "INPUT") {
      if (element.type === "password") asksForPassword ||= style.visibility === "visible" && !isForAKey(element);
      else if (["submit", "button"].includes(element.type)) shown.push(` ${element.value} `);
      else typed.push(element.value);
    }
    const role = element.getAttribute("role");
    const here = {
      background: backgroundOf(style, around.background),
      chrome: around.chrome || element.matches(CHROME),
      table: element.tagName === "TABLE" || ["table", "grid", "treegrid"].includes(role) ? [] : around.table,
      inRow: around.inRow || element.tagName === "TR" || role === "row",
    };
    if (here.table !== around.table && !here.chrome) tables.set(element, here.table);
    const unreadable =
      style.visibility !== "visible" || parseFloat(style.fontSize) < 3 || style.color === here.background ||
      (CLEAR.test(style.color) && here.background !== null);
    const isBlock = element.tagName === "BR" || !/^(inline|contents)/.test(style.display);
    const gap = style.display === "inline" && !isBlock ? "" : isBlock && !around.inRow ? "\n" : " ";
    const groups = new Map();
    shown.push(gap);
    for (const child of childrenOf(element)) {
      if (child.nodeType === Node.COMMENT_NODE) hidden.push(child.data);
      else if (child.nodeType === Node.TEXT_NODE) {
        const keepsLines = style.whiteSpace.startsWith("pre") && !here.inRow;
        (unreadable ? hidden : shown).push(keepsLines ? child.data : child.data.replace(/\s+/g, " "));
      } else if (child.nodeType === Node.ELEMENT_NODE) {
        const start = shown.length;
        walk(child, here);
        if (!here.chrome && shown.length > start) noteRow(child, here, groups, [start, shown.length]);
      }
    }
    shown.push(gap);
    for (const [kind, group] of groups) if (group.length > 1 || !kind.includes(".")) lists.push(group);
  };

  const noteRow = (element, around, groups, span) => {
    const role = element.getAttribute("role");
    if (element.tagName === "TR" || role === "row") {
      const cells = element.querySelectorAll("td, [role=cell], [role=gridcell]");
      // One cell across the table is a message such as "No results".
      if (cells.length > 1 || (cells.length === 1 && !(cells[0].colSpan > 1))) around.table?.push(span);
      return;
    }
    const isItem = ["LI", "ARTICLE"].includes(element.tagName) || role === "listitem";
    const isCard = element.classList.length && element.firstElementChild && !NOT_ROWS.has(element.tagName);
    if (around.inRow || !(isItem || (isCard && !element.closest("form")))) return;
    const kind = isItem ? element.tagName : `${element.tagName}.${element.classList[0]}`;
    if (!groups.has(kind)) groups.set(kind, []);
    groups.get(kind).push(span);
  };

  const root = document.body ?? document.documentElement;
  const page = getComputedStyle(document.documentElement);
  const scheme = `${page.colorScheme} ${document.querySelector("meta[name=color-scheme]")?.content}`;
  // An unpainted page is white, unless it asks to be dark or lets an outer page show through.
  const white = window === top && (scheme.includes("light") || !scheme.includes("dark"));
  if (root) walk(root, { background: backgroundOf(page, white ? "rgb(255, 255, 255)" : null) });
  const longest = (groups) => groups.reduce((best, group) => (group.length > best.length ? group : best), []);
  const table = longest([...tables.values()]), list = longest(lists);
  // A table is the data, unless it is a small summary beside a long list.
  const rows = tables.size && list.length < Math.max(10, table.length + 1) ? table : list;
  const grid = [...tables.keys()].find((element) => tables.get(element) === rows);
  return {
    text: shown.join("").slice(0, 2e6),
    hidden: hidden.join("\n").slice(0, 2e5),
    rows: rows.slice(0, 1e5).map(([start, end]) => shown.slice(start, end).join("").slice(0, 300)),
    typed: typed.map((value) => value.slice(0, 1000)).slice(0, 1000),
    title: document.title.slice(0, 300),
    password: asksForPassword,
    drawing,
    painted: painted.join("\n").slice(0, 2e5),
    opaque,
    busy,
    tabular: Boolean(grid),
    declared: grid ? declaredRows(grid) : null,
    code: code.slice(0, 20),
  };
}
