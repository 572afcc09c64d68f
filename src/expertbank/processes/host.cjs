// Runs one function of the team's. See functions.py.
const fs = require("node:fs");
const path = require("node:path");
const { createRequire } = require("node:module");
const { pathToFileURL } = require("node:url");

const job = JSON.parse(fs.readFileSync(0, "utf8"));
const AsyncFunction = (async () => {}).constructor;

function inline() {
  const theirs = createRequire(path.resolve("inline.js"));
  const compile = (body) => new AsyncFunction("require", ...job.parameters, body).bind(null, theirs);
  const code = job.body.trim().replace(/;+$/, "");
  // An expression, or statements on one line that end in one, or else a body with its own `return`.
  const ends = code.includes("\n") ? [] : [...code.matchAll(/;/g)].map((found) => found.index + 1).reverse();
  for (const end of [0, ...ends]) {
    try {
      return compile(`${code.slice(0, end)} return (${code.slice(end)}\n)`);
    } catch {}
  }
  return compile(job.body);
}

// Node by itself runs TypeScript only from 22.18, and knows no path aliases or imports without a suffix.
function withTsx(file) {
  const theirs = createRequire(file);
  try {
    if (!/ts$/.test(file) || !theirs.resolve("tsx/cjs")) return null;
  } catch {
    return null;
  }
  theirs("tsx/cjs");
  const loaded = theirs(file);
  return loaded.__esModule ? loaded : { default: loaded };
}

async function exported() {
  const file = path.resolve(job.place);
  let loaded;
  try {
    loaded = withTsx(file) ?? (await import(pathToFileURL(file).href));
  } catch (error) {
    if (!/is not defined in ES module scope/.test(error.message)) throw error;
    // CommonJS, in a package whose type is "module".
    const module = { exports: {} };
    const names = { module, exports: module.exports, require: createRequire(file), __dirname: path.dirname(file) };
    new Function(...Object.keys(names), fs.readFileSync(file, "utf8"))(...Object.values(names));
    loaded = { default: module.exports };
  }
  const main = loaded.default?.default ?? loaded.default;
  const found = job.name ? (loaded[job.name] ?? loaded.default?.[job.name]) : main;
  if (typeof found === "function" || (job.construct && found?.callApi)) return found;
  if (Array.isArray(found)) return () => found;
  throw new TypeError(`${job.place} exports no function${job.name && ` named ${job.name}`}`);
}

async function run() {
  const found = job.body ? inline() : await exported();
  if (job.construct && (found.callApi || found.prototype)) {
    const built = found.callApi ? found : new found(job.construct);
    if (built.callApi) return built.callApi(...job.arguments);
  }
  const result = await found(...job.arguments);
  return job.body && typeof result === "function" ? result(...job.arguments) : result;
}

function finish(reply) {
  process.stdout.write(job.marker + reply, () => process.exit(0));
}

run()
  .then((value) => JSON.stringify({ value }))
  .then(finish, (error) => {
    const lines = String(error?.stack ?? error).split("\n");
    const trace = lines.filter((line) => !line.includes(__filename) && !line.includes("node:internal")).join("\n");
    finish(JSON.stringify({ error: String(error).slice(0, 300), trace: trace.slice(0, 3000) }));
  });
