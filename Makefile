PYTHON ?= python3
BIN := .venv/bin
INSTALL := -m pip install --quiet --no-compile --constraint constraints.txt
EXTRAS := dev,sb3,torchrl,tianshou,openspiel,notebooks,llm,openai,web

# Installing compiles nothing, so Python must be free to cache what it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: train play test suite browser bounds lint bench

train: .venv/.base
	$(BIN)/truc train $(ARGS)

play: .venv/.base
	$(BIN)/python $(INSTALL) -e ".[web]"
	$(BIN)/truc serve $(ARGS)

test: suite bounds

# The page's tests use a Chromium on the PATH, or else Playwright's own.
browser: .venv/.dev
	@command -v chromium || command -v chromium-browser || $(BIN)/playwright install chromium \
		|| echo "No Chromium could be installed, so the tests in a browser will be skipped."

suite: .venv-rllib/.ready browser
	OMP_NUM_THREADS=1 OMP_WAIT_POLICY=passive $(BIN)/pytest -n 2 --dist worksteal $(ARGS)

# Numba checks no bounds unless it is told to, so the engine's tests run again with checks on.
bounds: .venv/.dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q tests/env/engine tests/env/views tests/env/tables -k 'not picture'

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	@if command -v npx; then npx --yes @biomejs/biome@2.6.11 ci; \
		else echo "There is no Node.js, so the page's files are not linted."; fi

bench: .venv/.base
	$(BIN)/python $(INSTALL) -e ".[bench]"
	$(BIN)/python benchmarks/speed.py $(ARGS)

# Torch goes first, so that a build of it that is already at hand is the one that is kept.
.venv/.base: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) torch==2.13.0
	$(BIN)/python $(INSTALL) -e .
	touch $@

.venv/.dev: .venv/.base
	$(BIN)/python $(INSTALL) -e ".[$(EXTRAS)]"
	touch $@

# RLlib pins an older Gymnasium, so it gets an environment of its own, laid over the main one.
.venv-rllib/.ready: .venv/.dev
	$(PYTHON) -m venv .venv-rllib
	echo "import site; site.addsitedir('$$(echo $(CURDIR)/.venv/lib/*/site-packages)')" \
		> "$$(echo .venv-rllib/lib/*/site-packages)/main.pth"
	.venv-rllib/bin/python -m pip install --quiet --no-compile "$$(grep ^ray== constraints.txt | sed 's/ray/ray[rllib]/')"
	touch $@
