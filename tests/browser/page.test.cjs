// The HTML export in a real Chromium. EVAL_ACTION names the binary, and CHROMIUM the browser.

const assert = require("node:assert/strict");
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { after, before, beforeEach, test } = require("node:test");
const { pathToFileURL } = require("node:url");
const puppeteer = require("puppeteer-core");

const HOSTILE = `</script><script>document.title = "ran"</script><img src="x.png" onerror="document.title = 'ran'">`;
const folder = fs.mkdtempSync(path.join(os.tmpdir(), "page-"));
const address = pathToFileURL(path.join(folder, ".eval/report.html")).href;
const [requests, complaints] = [[], []];
let browser, page;

/** Made-up rows, of which the second run breaks every tenth and fixes one. */
function writeData() {
  const rows = Array.from({ length: 250 }, (_, at) => {
    const [label, other] = at % 2 ? ["refund", "billing"] : ["billing", "refund"];
    const [was, is] = [at === 3 ? other : label, at % 10 === 0 ? other : label];
    return { id: `T${at}`, input: `ticket number ${at}.`, label, team: "desk", was: `This is ${was} today`, is: `This is ${is} today` };
  });
  rows.push({ id: HOSTILE, input: HOSTILE, label: "refund", team: HOSTILE, was: HOSTILE, is: `${HOSTILE}\u001b` });
  fs.writeFileSync(path.join(folder, "data.jsonl"), rows.map((row) => JSON.stringify(row)).join("\n"));
}

function evaluate(outputs, options, code) {
  const config = {
    dataset: "data.jsonl",
    mapping: { input: "input", expected: "label", id: "id", slices: "team" },
    models: [{ label: "app", outputs }],
    metrics: [{ name: "accuracy", labels: ["refund", "billing"] }],
  };
  fs.writeFileSync(path.join(folder, "eval.yaml"), JSON.stringify(config));
  const binary = path.resolve(process.env.EVAL_ACTION ?? "target/debug/eval-action");
  const { status, stderr } = spawnSync(binary, ["run", ...options], { cwd: folder, encoding: "utf8" });
  assert.equal(status, code, stderr);
}

const texts = (selector) => page.$$eval(selector, (nodes) => nodes.map((node) => node.textContent));
const ids = () => texts(".row summary code");

before(async () => {
  writeData();
  evaluate("was", ["--out", "base"], 0);
  evaluate("is", ["--baseline", "base/results.json", "--export", "html"], 1);
  // Chromium has no sandbox for root, which is who runs the checks.
  browser = await puppeteer.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium", args: ["--no-sandbox"], pipe: true });
  page = await browser.newPage();
  await page.setViewport({ width: 1280, height: 900 });
  page.on("request", (request) => requests.push(request.url()));
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
});

beforeEach(() => page.goto(address));

after(async () => {
  await browser?.close();
  fs.rmSync(folder, { recursive: true });
});

test("the verdict comes first, and every row can be reached", async () => {
  assert.match((await texts("h1"))[0], /accuracy fell/);
  assert.deepEqual((await ids()).slice(0, 2), ["T0", "T10"]);
  await page.click("#more");
  await page.click("#more");
  assert.equal((await ids()).length, 251);
});

test("a search finds the rows that hold all of its words", async () => {
  await page.type("#search", "NUMBER 137.");
  assert.deepEqual(await ids(), ["T137"]);
});

test("a filter, a slice and a confusion each choose their rows", async () => {
  await page.click("#kinds [value=broke]");
  assert.equal((await ids()).length, 25);
  await page.click("#kinds [value=fixed]");
  assert.deepEqual(await ids(), ["T3"]);
  await page.click("[data-slice*=script]");
  assert.deepEqual(await ids(), [HOSTILE]);
  await page.click("[data-expected=billing][data-answer=refund]");
  assert.equal((await ids()).length, 25);
});

test("an open row marks the words that changed", async () => {
  await page.click(".row summary");
  assert.deepEqual([await texts(".row del"), await texts(".row ins")], [["billing "], ["refund "]]);
});

test("hostile text stays text", async () => {
  await page.type("#search", "onerror");
  await page.click(".row summary");
  assert.deepEqual(await texts(".row .text"), [HOSTILE, "refund", HOSTILE, `${HOSTILE}␛`]);
  assert.deepEqual([await page.title(), await texts("img"), (await texts("script")).length], ["Evaluation: failed", [], 2]);
});

test("the page asks for nothing, and its policy would let nothing through", async () => {
  assert.deepEqual([[...new Set(requests)], complaints], [[address], []]);
  assert.equal(await page.evaluate(() => fetch("data:,x").then(() => "fetched", () => "refused")), "refused");
});
