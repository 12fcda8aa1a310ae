// The rows of the page: search, filters, and two answers diffed. Text enters the page only as text nodes.

/**
 * @typedef {{text: string, ending?: string}} Answer
 * @typedef {{value?: string, base?: string, change?: string, wrong?: boolean}} Score
 * @typedef {{record: number, answers: Answer[], base: Answer[], scores: Score[], labels?: [string, string | null]}} Row
 * @typedef {{model: string, owner: string, rows: Row[]}} Run
 * @typedef {{id: string, fields: string[], expected: string[], slices: number[]}} DataRecord
 * @typedef {{key: string, columns: string[], keys: string[], metrics: string[], slices: string[], records: DataRecord[], runs: Run[]}} Task
 * @typedef {{task: Task, run: Run, row: Row, record: DataRecord, searched?: string}} Item
 */

const PAGE_OF_ROWS = 100;
const LONGEST_PREVIEW = 200;
/** Past this many pairs of words, a diff marks all that lies between the texts' common start and end. */
const MOST_DIFF_STEPS = 4e6;
const KINDS = ["broke", "fixed", "failed", "wrong"];

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const search = /** @type {HTMLInputElement} */ (byId("search"));

/** @type {Task[]} */
const tasks = JSON.parse(byId("data").textContent ?? "");
const runs = tasks.flatMap((task) => task.runs);
/** @type {Item[]} */
const items = tasks.flatMap((task) =>
  task.runs.flatMap((run) => run.rows.map((row) => ({ task, run, row, record: task.records[row.record] }))),
);
const menus = {
  task: menu("task", "All tasks", tasks.map((task) => task.key)),
  model: menu("model", "All models", runs.map((run) => run.model)),
  slice: menu("slice", "All slices", tasks.flatMap((task) => task.slices).sort()),
  metric: menu("metric", "By the first metric", tasks.flatMap((task) => task.metrics)),
};
/** @type {{kind: string, confusion?: {run: Run, expected: string, answer: string | null}, found: Item[], shown: number}} */
const state = { kind: "all", found: [], shown: 0 };

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

/**
 * Fills a menu, which stays hidden where there is nothing to choose.
 * @param {string} id
 * @param {string} unchosen
 * @param {string[]} names
 */
function menu(id, unchosen, names) {
  const select = /** @type {HTMLSelectElement} */ (byId(id));
  select.add(new Option(unchosen, ""));
  new Set(names).forEach((name) => select.add(new Option(name, name)));
  select.hidden = select.length <= 2;
  select.addEventListener("change", refresh);
  return select;
}

/** What is true of a row by the chosen metric, the most telling first. @param {Item} item */
function kindsOf({ task, row }) {
  /** @type {Score | undefined} */
  const score = row.scores[Math.max(0, task.metrics.indexOf(menus.metric.value))];
  const hasFailed = row.answers.some(({ ending }) => ending === "failed" || ending === "unreached");
  return [score?.change, hasFailed && "failed", score?.wrong && "wrong"].filter((kind) => typeof kind === "string");
}

/** @param {Item} item */
function searchedText(item) {
  const { record, row } = item;
  const answers = [...row.answers, ...row.base].map((answer) => answer.text);
  return (item.searched ??= [record.id, ...record.fields, ...record.expected, ...answers].join("\n").toLowerCase());
}

/** The rows that pass every filter but that of their kind. */
function matching() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const [task, model, slice] = [menus.task.value, menus.model.value, menus.slice.value];
  const { confusion } = state;
  const isConfused = (/** @type {Item} */ { run, row }) =>
    run === confusion?.run && row.labels?.[0] === confusion.expected && row.labels[1] === confusion.answer;
  return items.filter(
    (item) =>
      (!task || item.task.key === task) &&
      (!model || item.run.model === model) &&
      (!slice || item.record.slices.some((at) => item.task.slices[at] === slice)) &&
      (!confusion || isConfused(item)) &&
      words.every((word) => searchedText(item).includes(word)),
  );
}

function refresh() {
  const all = matching().map((item) => ({ item, kinds: ["all", ...kindsOf(item)] }));
  for (const button of byId("kinds").querySelectorAll("button")) {
    const count = all.filter(({ kinds }) => kinds.includes(button.value)).length;
    button.textContent = `${button.value} ${count.toLocaleString("en")}`;
    button.ariaPressed = String(button.value === state.kind);
    button.hidden = count === 0 && button.value !== state.kind && button.value !== "all";
  }
  const chosen = all.filter(({ kinds }) => kinds.includes(state.kind));
  chosen.sort((a, b) => Number(b.kinds.includes("broke")) - Number(a.kinds.includes("broke")));
  Object.assign(state, { found: chosen.map(({ item }) => item), shown: 0 });

  byId("confusion").hidden = !state.confusion;
  byId("confusion").textContent = `${state.confusion?.expected} → ${state.confusion?.answer ?? "other"} ✕`;
  const titles = ["row", "input", "expected", "answer"].map((title) => element("span", "", title));
  byId("list").replaceChildren(element("div", "titles", ...titles));
  showMore();
}

function showMore() {
  const next = state.found.slice(state.shown, state.shown + PAGE_OF_ROWS);
  byId("list").append(...next.map(listed));
  state.shown += next.length;
  byId("more").hidden = state.shown === state.found.length;
  byId("count").textContent = `${state.shown.toLocaleString("en")} of ${state.found.length.toLocaleString("en")} shown`;
}

/** A row's line, which opens to its detail. @param {Item} item */
function listed(item) {
  const { record, run, row } = item;
  const previews = [record.fields.join(" · "), record.expected[0] ?? "", row.answers[0].text];
  const [kind] = kindsOf(item);
  const summary = element(
    "summary",
    "",
    element("span", "", element("code", "", record.id), element("span", "owner", run.owner)),
    ...previews.map((text) => element("span", "", text.slice(0, LONGEST_PREVIEW))),
    element("span", "", kind ? element("span", `tag ${kind}`, kind) : ""),
  );
  const line = element("details", "row", summary);
  summary.addEventListener("click", () => line.append(detail(item)), { once: true });
  return line;
}

/**
 * @param {string} title
 * @param {Node | string} content
 */
function box(title, content, className = "") {
  return element("div", className, element("h3", "", title), element("div", "text", content));
}

/**
 * @param {string} name
 * @param {Answer[]} answers
 * @returns {{title: string, text: string}[]}
 */
function titled(name, answers) {
  return answers.map(({ text, ending }, at) => ({
    title: name + (answers.length > 1 ? `, repeat ${at + 1}` : "") + (ending ? ` (${ending})` : ""),
    text,
  }));
}

/** @param {Item} item */
function detail({ task, run, row, record }) {
  const scores = row.scores.map(({ value = "–", base, change = "", wrong }, at) => {
    const moved = base && base !== value ? `${base} → ` : "";
    return element("span", `tag ${change || (wrong ? "wrong" : "")}`, `${task.metrics[at]} ${moved}${value}`);
  });
  const slices = record.slices.map((at) => element("span", "owner", task.slices[at]));
  const head = element("div", "controls wide", ...scores, ...slices);
  if (record.fields.length === 0) {
    return element("div", "detail", head);
  }
  const [own, ...repeats] = titled(run.owner || "this run", row.answers);
  const expected = record.expected.map((text, at) => ({ title: `expected: ${task.keys[at]}`, text }));
  const ofOtherModels = task.runs
    .filter((other) => other !== run)
    .flatMap((other) => titled(other.model, other.rows.find(({ record }) => record === row.record)?.answers ?? []));
  const others = [...titled("baseline", row.base), ...expected, ...repeats, ...ofOtherModels];
  const inputs = record.fields.map((text, at) => box(task.columns[at], text, "wide"));
  // Without a baseline, the diff shows the expected answer.
  const keys = row.base.length > 0 ? expected.map(({ title, text }) => box(title, text, "wide")) : [];
  const sides = others.length > 0 ? comparison(own, others) : [box(own.title, own.text, "wide")];
  return element("div", "detail", head, ...inputs, ...keys, ...sides);
}

/**
 * An answer diffed against one of several other texts.
 * @param {{title: string, text: string}} own
 * @param {{title: string, text: string}[]} others
 */
function comparison(own, others) {
  const [left, right, select] = [element("div", ""), element("div", ""), document.createElement("select")];
  others.forEach(({ title }) => select.add(new Option(title)));
  const draw = () => {
    const other = others[select.selectedIndex];
    const [before, after] = diff(other.text, own.text);
    left.replaceChildren(box(other.title, before));
    right.replaceChildren(box(own.title, after));
  };
  select.addEventListener("change", draw);
  draw();
  return others.length > 1 ? [left, right, element("label", "controls wide hint", "Compare with", select)] : [left, right];
}

/**
 * Both texts, each with a mark on the words that the other lacks.
 * @param {string} before
 * @param {string} after
 */
function diff(before, after) {
  // Scripts that are written without spaces are compared letter by letter.
  const word = /[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Hangul}\p{N}\p{M}_]+ *|.\p{M}* */gsu;
  const words = [before, after].map((text) => [...(text.match(word) ?? [])]);
  const [a, b] = words.map((side) => side.map((one) => one.replace(/(?<=.) +$/su, "")));
  return common(a, b).map((kept, side) => {
    const marked = document.createDocumentFragment();
    for (let start = 0, end = 0; start < kept.length; start = end) {
      while (end < kept.length && kept[end] === kept[start]) end++;
      const text = words[side].slice(start, end).join("");
      marked.append(kept[start] ? text : element(side === 0 ? "del" : "ins", "", text));
    }
    return marked;
  });
}

/**
 * For each word of each list, whether it is in their longest common subsequence.
 * @param {string[]} a
 * @param {string[]} b
 */
function common(a, b) {
  const kept = [a.map(() => true), b.map(() => true)];
  let [start, endA, endB] = [0, a.length, b.length];
  while (start < endA && start < endB && a[start] === b[start]) start++;
  while (start < endA && start < endB && a[endA - 1] === b[endB - 1]) [endA, endB] = [endA - 1, endB - 1];
  kept[0].fill(false, start, endA);
  kept[1].fill(false, start, endB);
  const [height, width] = [endA - start, endB - start];
  if (height * width > MOST_DIFF_STEPS) return kept;

  const longest = Array.from({ length: height + 1 }, () => new Uint16Array(width + 1));
  for (let i = height - 1; i >= 0; i--) {
    for (let j = width - 1; j >= 0; j--) {
      const isSame = a[start + i] === b[start + j];
      longest[i][j] = isSame ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  for (let i = 0, j = 0; i < height && j < width; ) {
    if (a[start + i] === b[start + j]) kept[0][start + i++] = kept[1][start + j++] = true;
    else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
  return kept;
}

/** Shows the rows behind a slice or a confusion, whatever was chosen before. @param {HTMLElement} button */
function jump(button) {
  const { slice = "", entry, expected, answer = null } = button.dataset;
  const { owner, metric = "" } = button.closest("details")?.dataset ?? {};
  const run = runs.find((run, at) => run.owner === owner || String(at) === entry);
  [search.value, menus.slice.value, menus.metric.value] = ["", slice, metric];
  menus.task.value = tasks.find((task) => run && task.runs.includes(run))?.key ?? "";
  menus.model.value = run?.model ?? "";
  Object.assign(state, { kind: "all", confusion: run && expected !== undefined ? { run, expected, answer } : undefined });
  refresh();
  byId("rows").scrollIntoView();
}

for (const kind of ["all", ...KINDS]) {
  const button = Object.assign(document.createElement("button"), { value: kind, className: kind });
  button.addEventListener("click", () => {
    state.kind = kind;
    refresh();
  });
  byId("kinds").append(button);
}
for (const button of document.querySelectorAll("button")) {
  if (button.matches("[data-slice], [data-expected]")) button.addEventListener("click", () => jump(button));
}
byId("confusion").addEventListener("click", () => {
  state.confusion = undefined;
  refresh();
});
byId("more").addEventListener("click", showMore);
search.addEventListener("input", refresh);
menus.metric.value = menus.metric.dataset.worst ?? "";
refresh();
