PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet
FAISS_GPU := faiss-gpu==1.15.1

# Some machines set this. Each of the tests' hundreds of processes would then compile all its code.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint install install-dev install-gpu

demo: install
	$(BIN)/medrounds demo $(ARGS)

# For two cores: a third process uses the time in which the others wait, and more threads would not.
test: install-dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 3 --dist loadgroup \
	  --no-loadscope-reorder $(ARGS)

lint: install-dev node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	node_modules/.bin/biome check --error-on-warnings

# An upgrade keeps the GPU build of FAISS where it was installed.
install: .venv/installed $(wildcard .venv/installed-gpu)

install-dev: install .venv/installed-dev

install-gpu: .venv/installed-gpu
	$(BIN)/medrounds doctor

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 14) or sys.exit("MedRounds needs Python 3.11, 3.12 or 3.13. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	@echo "Installing about 7 GB of libraries, which takes some minutes."
	@! $(PIP) show faiss-gpu 2>/dev/null || $(PIP) uninstall --yes faiss-cpu faiss-gpu
	$(PIP) install -r requirements.txt -e .
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(PIP) install -r requirements-dev.txt
	touch $@

# Only Biome, whose version package.json pins. The widgets need nothing from npm.
node_modules/.installed: package.json
	npm install --silent --no-package-lock
	touch $@

# Both builds of FAISS provide the same module, so one must go before the other comes. Nothing goes
# until the new one is on disk, and the CPU build comes back if the new one cannot search on the
# card. After an interruption, the missing .venv/installed lets `make install` repair it.
.venv/installed-gpu: .venv/installed
	rm -f $@
	$(PIP) download --only-binary :all: --dest .venv/wheels $(FAISS_GPU)
	rm .venv/installed
	$(PIP) uninstall --yes faiss-cpu faiss-gpu
	$(PIP) install --no-index --find-links .venv/wheels $(FAISS_GPU) \
	  && $(BIN)/python -c 'from core.search import check_gpu; check_gpu()' \
	  || { echo "Going back to faiss-cpu."; rm -r .venv/wheels; $(PIP) uninstall --yes faiss-gpu; \
	       $(PIP) install -r requirements.txt && touch .venv/installed; exit 1; }
	rm -r .venv/wheels
	touch .venv/installed $@
