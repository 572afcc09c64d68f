// Runs one legacy expert. Its model calls go to the parent process, as lines of JSON behind a marker.
"use strict";

const Module = require("node:module");
const readline = require("node:readline");

const write = process.stdout.write.bind(process.stdout);
const exit = process.exit.bind(process);
const waiting = new Map();
let marker = "";
let calls = 0;

const plain = (_, value) => (value instanceof RegExp || typeof value === "bigint" ? String(value) : value);

function send(message) {
  let line;
  try {
    line = JSON.stringify(message, plain);
  } catch (error) {
    line = JSON.stringify({ problem: `gave something that is not data (${error.message})` });
  }
  write(`\n${marker}${line}\n`);
}

// An error would be swallowed and counted against the prompt, so the call never returns and the parent stops the run.
const refused = (what) => () => {
  send({ problem: `uses ${what}, and only messages.create is served` });
  return new Promise(() => {});
};

const messages = {
  create: (request) =>
    new Promise((resolve) => {
      waiting.set(++calls, resolve);
      send({ call: calls, request });
    }),
  stream: refused("messages.stream"),
  parse: refused("messages.parse"),
  countTokens: refused("messages.countTokens"),
};

class Anthropic {
  messages = messages;
  beta = { messages };
  completions = { create: refused("completions.create") };
}
Object.assign(Anthropic, { Anthropic, default: Anthropic });

const load = Module._load;
Module._load = (name, ...rest) => (name === "@anthropic-ai/sdk" ? Anthropic : load(name, ...rest));
globalThis.fetch = refused("fetch");

function expertIn(file) {
  const exported = require(file);
  for (const each of [exported, exported?.default, ...Object.values(exported ?? {})]) {
    if (typeof each?.evaluatePrompts === "function") return each;
    if (typeof each?.prototype?.evaluatePrompts === "function") return new each();
  }
  throw new Error("it exports no evaluatePrompts function");
}

function describe(expert, files) {
  const sources = [...files.map((file) => require(file)), expert];
  for (const source of [...sources]) {
    for (const [name, member] of Object.entries(source ?? {})) {
      if (/^get\w*(Scenarios|Tests|Cases)$/.test(name) && member?.length === 0) sources.push(source[name]());
    }
  }
  return { name: expert.name, description: expert.description, sources };
}

async function run(job) {
  marker = job.marker;
  const expert = expertIn(job.file);
  const result = job.describe
    ? describe(expert, job.describe)
    : await expert.evaluatePrompts(job.old, job.new, new Anthropic());
  send({ result: result ?? null });
}

function crashed(error) {
  const line = /[\\/]((?:experts|test-scenarios|lib)[\\/][^\s:()]+):(\d+)/.exec(error?.stack ?? "");
  const place = line ? ` at ${line[1]}, line ${line[2]}` : "";
  send({ problem: `stopped${place} (${String(error?.message ?? error).split("\n")[0]})` });
}

process.on("uncaughtException", crashed);
readline
  .createInterface({ input: process.stdin })
  .on("line", (line) => {
    const message = JSON.parse(line);
    if (message.marker) run(message).catch(crashed);
    else waiting.get(message.call)(message.reply);
  })
  .on("close", () => exit(0));
