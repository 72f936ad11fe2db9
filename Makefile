PYTHON ?= python$(shell cat .python-version)
FRAMEWORKS_PYTHON ?= python3.13
BIN = .venv/bin
PYTEST = $(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder
# Python compiles what it imports, and keeps that. The rest would take over 100 MB.
INSTALL = $(BIN)/pip install -q --disable-pip-version-check --no-compile
unexport PYTHONDONTWRITEBYTECODE
# Where `make services` listens.
SERVICES = TEST_DATABASE_URL=postgresql://memplane@127.0.0.1:54329/postgres \
	TEST_REDIS_URL=redis://127.0.0.1:63799

.PHONY: run test services stop-services test-cluster lint requirements \
	test-frameworks test-openclaw test-claude-code

run: .venv/.runs
	@exec $(BIN)/memplane serve

test: .venv/.tests
	$(PYTEST) $(ARGS)

services:
	deploy/test-services start

stop-services:
	deploy/test-services stop

test-cluster: .venv/.tests
	$(SERVICES) $(PYTEST) $(ARGS)

# CrewAI's pins and its Python clash with the server's, so the frameworks get an environment with the SDK alone.
test-frameworks: .venv/.tests
	$(FRAMEWORKS_PYTHON) -m venv .cache/frameworks
	.cache/frameworks/bin/pip install -q pytest langchain-openai llama-index-llms-openai-like \
		-e "./sdk[langgraph,langchain,llamaindex,openai-agents,crewai]"
	mkdir -p .cache/models
	SERVER_PYTHON=$(CURDIR)/$(BIN)/python MODEL_CACHE=$(CURDIR)/.cache/models \
		.cache/frameworks/bin/pytest -q --disable-warnings --confcutdir=tests/sdk/frameworks \
		tests/sdk/frameworks

# Needs Node 26.
test-openclaw: .venv/.tests
	npm install --prefix .cache/openclaw --ignore-scripts openclaw@2026.9.6 typescript @types/node@26
	OPENCLAW_MODULES=$(CURDIR)/.cache/openclaw/node_modules \
		$(BIN)/pytest -q tests/integrations/test_openclaw_gateway.py

test-claude-code: .venv/.tests
	npm install --prefix .cache/claude-code @anthropic-ai/claude-code@2.1.359
	CLAUDE_CODE_PROGRAM=$(CURDIR)/.cache/claude-code/node_modules/.bin/claude \
		$(BIN)/pytest -q tests/integrations/test_claude_code.py

lint: .venv/.lints
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

requirements: .venv/.lints
	$(BIN)/pip install -q uv
	$(BIN)/uv pip compile -q --universal --upgrade --python-version 3.14 --no-annotate \
		--custom-compile-command "make requirements" -o requirements.txt pyproject.toml

.venv/.runs: requirements.txt pyproject.toml
	@echo "Installing into .venv. The first time takes a minute or two."
	$(PYTHON) -m venv .venv
	$(INSTALL) -r requirements.txt
	$(INSTALL) --no-deps -e .
	@touch $@

.venv/.tests: .venv/.runs
	$(INSTALL) -c requirements.txt -e ".[test]"
	@touch $@

.venv/.lints: .venv/.tests
	$(INSTALL) -c requirements.txt -e ".[lint]"
	@touch $@
