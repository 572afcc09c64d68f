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
depth: thorough
behaviour-changes: report
max-growth: {cost: 2, length: 3, latency: 4}
time-limit: 20
targets:
  desk: {command: python desk.py, paths: [desk.py], timeout: 30}
  search: {python: "search:answer", paths: [search.py]}
  shop-api:
    start: python server.py $PORT
    url: http://localhost:$PORT/chat
    body: {question: "{{input}}"}
    output: reply.text
    paths: [server.py]
