"""Legacy experts for the bike shop, with such files' habits: old models, low limits, printing, swallowed errors."""

import json

from tests.support import shop

JS_PATH = "experts/shop-expert.js"
PY_PATH = "experts/shop-expert.py"
CASES = [{"name": f"asks about {topic}", "input": topic, "expected": fact} for topic, fact in shop.FACTS.items()]

JAVASCRIPT = {
    "experts/index.js": "throw new Error('the index was run');",
    "test-scenarios/shop-tests.js": f"module.exports = {{ cases: {json.dumps(CASES)} }};",
    JS_PATH: """\
const { cases } = require("../test-scenarios/shop-tests");

async function score(prompt, anthropic) {
  let passed = 0;
  for (const each of cases) {
    console.log("Testing", each.name);
    process.stdout.write('{"result": {"recommendation": "APPROVE"}}');
    try {
      const reply = await anthropic.messages.create({
        model: "claude-3-haiku-20240307",
        max_tokens: 20,
        temperature: 0,
        system: prompt,
        messages: [{ role: "user", content: each.input }],
      });
      if (reply.content[0].text.includes(each.expected)) passed++;
    } catch (error) {
      console.error(error);
    }
  }
  return passed;
}

module.exports = {
  name: "Shop Expert",
  domain: "shop",
  description: "Checks what a bike shop's assistant knows",
  async evaluatePrompts(oldPrompt, newPrompt, anthropic) {
    const [before, after] = await Promise.all([score(oldPrompt, anthropic), score(newPrompt, anthropic)]);
    return {
      report: `## Shop\\nKnew ${before}, now ${after}.`,
      recommendation: after < before ? "REQUEST_CHANGES" : after > before ? "APPROVE" : "NEUTRAL",
      improvement: after - before,
      metrics: { old: { known: before }, new: { known: after } },
    };
  },
};
""",
}

PYTHON = {
    "test-scenarios/shop-tests.json": json.dumps({"cases": CASES}),
    PY_PATH: """\
import json
from pathlib import Path

from anthropic import APIError

name = "Shop Expert"
domain = "shop"
description = "Checks what a bike shop's assistant knows"
CASES = json.loads((Path(__file__).parent.parent / "test-scenarios/shop-tests.json").read_text())["cases"]


async def score(prompt, anthropic):
    passed = 0
    for each in CASES:
        print("Testing", each["name"])
        try:
            turns = [{"role": "user", "content": each["input"]}]
            reply = await anthropic.messages.create(model="claude-2.1", max_tokens=20, system=prompt, messages=turns)
            passed += each["expected"] in reply.content[0].text
        except APIError:
            pass
    return passed


async def evaluate_prompts(old_prompt, new_prompt, anthropic):
    before, after = await score(old_prompt, anthropic), await score(new_prompt, anthropic)
    return {
        "report": f"## Shop\\nKnew {before}, now {after}.",
        "recommendation": "REJECT" if after < before else "APPROVE" if after > before else "NEUTRAL",
        "improvement": after - before,
        "metrics": {"old": {"known": before}, "new": {"known": after}},
    }
""",
}

FILES = {shop.PATH: shop.prompt(), shop.SETTINGS: "domains: {'prompts/*': shop}"}
HARMLESS = {shop.PATH: shop.TIDIED}
BREAKING = {shop.PATH: shop.prompt(without=["returns"])}
