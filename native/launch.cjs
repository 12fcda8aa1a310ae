// Fetches this release's binary, checks it against the checksum in release.json, and runs it.

const { spawn } = require("node:child_process");
const { createHash } = require("node:crypto");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");

const ATTEMPTS = 3;
const TIMEOUT_MS = 120_000;

/** @returns {{url: string, sha256: Record<string, string>}} */
function release() {
  const file = path.join(__dirname, "release.json");
  if (!fs.existsSync(file)) throw new Error("this commit is no release, so it has no binary. Use a tag, such as @v1");
  return JSON.parse(fs.readFileSync(file, "utf8"));
}

/** @param {string} url @returns {Promise<Buffer>} */
async function download(url) {
  for (let attempt = 1; ; attempt++) {
    try {
      const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
      if (!response.ok) throw new Error(`HTTP ${response.status}`);
      return Buffer.from(await response.arrayBuffer());
    } catch (error) {
      if (attempt === ATTEMPTS) throw new Error(`cannot download ${url}: ${error}`, { cause: error });
      await sleep(1000 * attempt);
    }
  }
}

/** @returns {Promise<void>} */
async function main() {
  const { url, sha256 } = release();
  const name = `eval-action-${process.platform}-${process.arch}${process.platform === "win32" ? ".exe" : ""}`;
  if (!sha256[name]) throw new Error(`the release has no ${name}. It has ${Object.keys(sha256).join(", ")}`);
  const bytes = await download(`${url}/${name}`);
  if (createHash("sha256").update(bytes).digest("hex") !== sha256[name]) {
    throw new Error(`${name} does not have the release's checksum, so it was not run`);
  }
  const binary = path.join(fs.mkdtempSync(path.join(process.env.RUNNER_TEMP ?? os.tmpdir(), "eval-action-")), name);
  fs.writeFileSync(binary, bytes, { mode: 0o755 });

  const child = spawn(binary, ["github"], { stdio: "inherit" });
  // The runner cancels a step by signalling this process alone.
  process.on("SIGINT", () => child.kill("SIGINT")).on("SIGTERM", () => child.kill("SIGTERM"));
  process.exitCode = await new Promise((resolve, reject) => child.on("error", reject).on("exit", (code) => resolve(code ?? 3)));
}

main().catch((/** @type {Error} */ error) => {
  console.log(`::error title=eval-action::${error.message}`);
  process.exitCode = 3;
});
