version: 1
prompts: [prompts/**]
ignore: [prompts/drafts/**]
python-prompts:
  app/prompts.py: [SYSTEM]
promptfoo: []
unsupported: skip
domains:
  prompts/shop.md: retail
model: anthropic:answerer
judge-model: anthropic:judge
pass-rate: 0.7
min-scenarios: 2
not-covered: block
probes: false
blame: true
max-prompts: 5
max-cost: 2
max-tokens: 700
concurrency: 8
timeout: 90
patience: 30
legacy-timeout: 60
