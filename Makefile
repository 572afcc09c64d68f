PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
LOCK := $(BIN)/uv pip compile --quiet --universal --generate-hashes --python-version 3.11 --no-header --no-annotate

# Some images set this, and then each process that a test starts would compile expertbank anew.
unexport PYTHONDONTWRITEBYTECODE

.DEFAULT_GOAL := help
.PHONY: help demo demo-grade test test-quick test-live lint browser lock schemas reference surface comment-picture
.PHONY: bench bench-verdicts bench-edits bench-noise bench-faults bench-blame bench-finding bench-guardrails bench-grading
.PHONY: check-formats bench-judge bench-coverage bench-logs
.PHONY: check-tool-loop check-providers check-promptfoo check-install check-workflows check-openapi check-emulator check-image check-grade-image

help:  ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: $(INSTALLED)  ## Review a real prompt edit: with Claude if a key is set, else with a small local model
	$(BIN)/expertbank demo

demo-grade: $(INSTALLED) browser  ## Grade an example app in a real browser, with no key, into out/grade/report.html
	$(BIN)/python -m scripts.grade_example --out out/grade

test: $(INSTALLED) browser  ## Run all the tests that need no key
	$(BIN)/pytest -q -n auto

test-quick: $(INSTALLED)  ## Run half of them, with no browser
	$(BIN)/pytest -q -n auto -m 'not (browser or slow or live)'

test-live: $(INSTALLED)  ## Run a few tests against a real provider, which costs money: MODEL=PROVIDER:ID, else Claude
	LIVE_MODEL='$(MODEL)' $(BIN)/pytest -q -m live tests/live

lint: $(INSTALLED)  ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench-verdicts: $(INSTALLED)  ## Measure how often verdicts are right, by simulation
	$(BIN)/python benchmarks/verdicts.py

bench: $(INSTALLED)  ## Time expertbank beside promptfoo, Inspect and pydantic-evals
	$(BIN)/python -m benchmarks.speed

bench-faults: $(INSTALLED)  ## Review two edits 200 times each while the model and GitHub misbehave
	$(BIN)/python -m benchmarks.faults

bench-edits: $(INSTALLED)  ## Plant edits in the prompts under FOLDER and review them with no scenarios (needs a key)
	$(BIN)/python -m benchmarks.edits $(FOLDER)

bench-noise: $(INSTALLED)  ## Measure how often noise stops an edit to a prompt with no scenarios
	$(BIN)/python -m benchmarks.noise

bench-blame: $(INSTALLED)  ## Measure how often blame names the right line, by simulation
	$(BIN)/python -m benchmarks.blame

bench-coverage: $(INSTALLED)  ## Measure how often coverage sorts a line rightly, and in how many calls
	$(BIN)/python -m benchmarks.coverage

bench-logs: $(INSTALLED)  ## Measure the memory that importing a log of 100,000 rows takes
	$(BIN)/python -m benchmarks.logs

bench-judge: $(INSTALLED)  ## Measure the judge on LLMBar (needs a key, or FLAGS="--judge-model local:...")
	$(BIN)/python -m benchmarks.judge $(FLAGS)

bench-finding: $(INSTALLED)  ## Measure which real commits are taken for prompt edits: EDITS=a.tsv CLONES=folder
	$(BIN)/python -m benchmarks.finding $(or $(EDITS),benchmarks/finding.tsv) $(CLONES)

bench-promptfoo: $(INSTALLED)  ## Count the public promptfoo configs that are planned whole: CLONES=folder
	$(BIN)/python -m benchmarks.promptfoo benchmarks/promptfoo.tsv $(CLONES)

bench-guardrails: $(INSTALLED)  ## Measure the injection guard on the standard library and on model-written examples
	$(BIN)/python benchmarks/guardrails.py

bench-grading: $(INSTALLED) browser  ## Grade Streamlit, Gradio, React and MCP apps with planted faults (needs npm)
	$(BIN)/python -m benchmarks.grading

check-providers: $(INSTALLED)  ## Review the demo through both HTTP providers, against llama-server (needs micromamba)
	$(BIN)/python -m scripts.check_providers

check-tool-loop: $(INSTALLED)  ## Run an agent's tool loop through both APIs, against llama-server (needs micromamba)
	$(BIN)/python -m scripts.check_tool_loop

check-promptfoo: $(INSTALLED)  ## Hold our assertions and requests against promptfoo's own (needs Linux and npm)
	$(BIN)/python -m scripts.check_promptfoo

check-formats: $(INSTALLED)  ## Run the public test files of Dotprompt, Prompty and GitHub Models: CLONES=folder
	$(BIN)/python -m scripts.check_formats $(CLONES)

check-install: $(INSTALLED)  ## Install from a wheel and from git, outside the checkout, and review an edit
	$(BIN)/python -m scripts.check_install

check-workflows: $(INSTALLED)  ## Lint every workflow that the project runs or shows, with actionlint and zizmor
	$(BIN)/python -m scripts.check_workflows

check-openapi: $(INSTALLED)  ## Hold the tests' GitHub traffic against GitHub's OpenAPI description
	$(BIN)/python -m scripts.check_openapi

check-emulator: $(INSTALLED)  ## Take a pull request through its life against a GitHub emulator
	$(BIN)/python -m scripts.check_emulator

check-image: $(INSTALLED)  ## Build the Dockerfile and run a review inside the image
	$(BIN)/python -m scripts.check_image

check-grade-image: $(INSTALLED)  ## Build grade.Dockerfile and grade an example inside the image
	$(BIN)/python -m scripts.check_grade_image

comment-picture: $(INSTALLED) browser  ## Redraw the README's picture of the comment, from RESULT=result.json
	$(BIN)/python -m scripts.render_comment $(RESULT)

schemas: $(INSTALLED)  ## Rewrite the JSON Schemas in schemas/
	$(BIN)/python scripts/schemas.py

reference: $(INSTALLED)  ## Rewrite the reference pages in docs/reference from the code
	$(BIN)/python -m scripts.reference

surface: $(INSTALLED)  ## Add new commands, flags, inputs, routes and fields to the record of the public surface
	$(BIN)/python -m tests.public.surface

browser: $(INSTALLED)
	@sh scripts/ensure-browser.sh

lock: $(INSTALLED)  ## Rewrite the hashed requirements from pyproject.toml
	$(LOCK) pyproject.toml --extra all --group dev -o requirements/dev.txt
	$(LOCK) pyproject.toml --extra cloud --group build -c requirements/dev.txt -o requirements/action.txt
	$(LOCK) pyproject.toml --extra cloud --extra browser --group build -c requirements/dev.txt -o requirements/grade.txt

$(INSTALLED): pyproject.toml requirements/dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --require-hashes -r requirements/dev.txt
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation -e .
	touch $@
