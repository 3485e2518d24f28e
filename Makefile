BIN := .venv/bin
INSTALL := -m pip install --quiet --no-compile --constraint constraints.txt
EXTRAS := dev,docs,sb3,torchrl,tianshou,openspiel,notebooks,llm,openai,web,trl,onnx,ray,slurm,trackers
PYTEST := OMP_NUM_THREADS=1 OMP_WAIT_POLICY=passive $(BIN)/pytest -n 2 --dist worksteal

# Installing compiles nothing, so Python must be free to cache what it imports.
unexport PYTHONDONTWRITEBYTECODE

# PettingZoo sets the versions. Torch and Numba have no builds for an Intel Mac, or for musl.
NEEDED := CPython 3.11 to 3.14 with its venv module, on Linux with glibc or on Apple silicon
SUITS := import ensurepip, platform as p, sys; \
	assert (3, 11) <= sys.version_info < (3, 15) and p.python_implementation() == "CPython"; \
	assert p.machine() == "arm64" if sys.platform == "darwin" else p.libc_ver()[0] == "glibc"
CANDIDATES := $(or $(PYTHON),python3 python3.14 python3.13 python3.12 python3.11 python)

# .venv is stale if it was made in another folder, if its Python is gone, has become another
# version or does not suit, or if PYTHON names another.
INTACT := import os, sysconfig; assert os.path.isdir(sysconfig.get_path("purelib"))
STALE := $(shell { grep -qF "$(CURDIR)/.venv" $(BIN)/activate \
	&& $(BIN)/python -c '$(SUITS); $(INTACT)' \
	$(if $(PYTHON),&& [ "$$($(PYTHON) -VV)" = "$$($(BIN)/python -VV)" ]); } 2> /dev/null || echo stale)

.PHONY: train play test quick suite browser bounds compiled lint docs bench stale

train: .venv/.base
	$(BIN)/truc train $(ARGS)

play: .venv/.base
	$(BIN)/python $(INSTALL) -e ".[web]"
	$(BIN)/truc serve $(ARGS)

test: suite bounds

quick: .venv/.dev
	$(PYTEST) -m 'not slow' $(ARGS)

# The page's tests use a Chromium on the PATH, or else Playwright's own.
browser: .venv/.dev
	@command -v chromium || command -v chromium-browser || $(BIN)/playwright install chromium \
		|| echo "No Chromium could be installed, so the tests in a browser will be skipped."

suite: .venv-rllib/.ready browser
	$(PYTEST) $(ARGS)

# Numba checks no bounds unless it is told to, so tests of compiled code run again with checks on.
bounds: .venv/.dev
	NUMBA_BOUNDSCHECK=1 $(PYTEST) -q -m 'not slow' tests/env/engine tests/env/views tests/env/tables \
		tests/agents/solver tests/agents/analysis/test_values.py

# Fills Numba's cache, by a few small commands.
compiled: .venv/.base
	export TRUC_CACHE="$$(mktemp -d)" && cd "$$TRUC_CACHE" && PATH="$(CURDIR)/$(BIN):$$PATH" \
		&& truc train --rules mini --steps 2000 --hands 64 --matches 2 --exploitability \
		&& truc exploit honest --rules mini \
		&& truc ask --rules mini --hand A,2,3 --moves A \
		&& truc ask --rules le-truc --hand 7c,7d,7h --turned Qs --episode hand \
		; rm -r "$$TRUC_CACHE"

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	@if command -v npx; then npx --yes @biomejs/biome@2.6.11 ci; \
		else echo "There is no Node.js, so the page's files are not linted."; fi

# A broken link is a warning, and a warning fails the build.
docs: .venv/.dev
	$(BIN)/python docs/reference/generate.py
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir docs . site
	cp site/README.html site/index.html

bench: .venv/.base
	$(BIN)/python $(INSTALL) -e ".[bench]"
	$(BIN)/python benchmarks/speed.py $(ARGS)

.venv/pyvenv.cfg: $(STALE)
	@for python in $(CANDIDATES); do \
		if "$$python" -c '$(SUITS)' 2> /dev/null; then \
			echo "Making a new .venv with $$python."; \
			rm -rf .venv .venv-rllib; exec "$$python" -m venv .venv; \
		fi; \
	done; \
	echo "truc-rl needs $(NEEDED). Tried: $(CANDIDATES). Name one with: make PYTHON=/path/to/python" >&2; \
	exit 2

# Torch goes first, so that a build of it that is already at hand is the one that is kept.
.venv/.base: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(BIN)/python -m ensurepip > /dev/null
	$(BIN)/python $(INSTALL) torch==2.13.0
	$(BIN)/python $(INSTALL) -e .
	touch $@

.venv/.dev: .venv/.base
	$(BIN)/python $(INSTALL) -e ".[$(EXTRAS)]"
	touch $@

# RLlib pins an older Gymnasium, so it gets an environment of its own, laid over the main one.
.venv-rllib/.ready: .venv/.dev
	$(BIN)/python -m venv .venv-rllib
	echo "import site; site.addsitedir('$$(echo $(CURDIR)/.venv/lib/*/site-packages)')" \
		> "$$(echo .venv-rllib/lib/*/site-packages)/main.pth"
	.venv-rllib/bin/python -m pip install --quiet --no-compile "$$(grep ^ray== constraints.txt | sed 's/ray/ray[rllib]/')"
	touch $@
