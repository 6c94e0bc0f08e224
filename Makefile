# Every target installs what it needs into .venv. To use an environment of your own instead, such
# as the conda one, activate it and add VENV= to the command.
PYTHON ?= python3
VENV ?= .venv

ifneq ($(VENV),)
export PATH := $(abspath $(VENV))/bin:$(PATH)
READY := $(VENV)/.installed
RUN := $(VENV)/bin/python -m
else
RUN := python -m
endif

# Notebooks run from their own folder, so a relative path would point nowhere.
ifneq ($(RKSEG_DATA),)
override RKSEG_DATA := $(shell d='$(RKSEG_DATA)'; case $$d in (\~/*) d=$$HOME/$${d#??};; esac; \
	cd "$$d" 2>/dev/null && pwd)
ifeq ($(RKSEG_DATA),)
$(error RKSEG_DATA does not name a folder: point it at the one that holds ecssd/, or unset it)
endif
export RKSEG_DATA
endif

NBVAL := $(RUN) pytest --nbval --nbval-current-env --nbval-sanitize-with tools/nbval.cfg

.PHONY: book test lab lint unit nbval test-book test-browser test-no-data
.PHONY: test-assignments mutations notebooks outputs assignments grade mark hand-back pdf clean
.NOTPARALLEL:

book: $(READY)
	rm -rf _build
	jupyter-book build --warningiserror --keep-going --nitpick .

test: lint unit nbval

lab: $(READY)
	$(RUN) jupyterlab notebooks/welcome.ipynb --ServerApp.root_dir=.

lint: $(READY)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	lint-imports --no-cache

unit: $(READY)
	$(RUN) pytest

nbval: $(READY)
	$(RUN) tools.notebooks check
	$(NBVAL) $$($(RUN) tools.notebooks list)

test-book: book
	$(RUN) pytest -m built

test-browser: book
	$(RUN) pytest -m browser

test-assignments: $(READY)
	$(RUN) tools.assignments check
	$(RUN) pytest -m grading

test-no-data: $(READY)
	RKSEG_DATA= RKSEG_OFFLINE=1 RKSEG_CACHE=no-such-cache $(NBVAL) \
		notebooks/11-unet.ipynb notebooks/16-a-project.ipynb

mutations: $(READY)
	$(RUN) tools.mutations

notebooks: $(READY)
	$(RUN) tools.notebooks generate

outputs: $(READY)
	$(RUN) tools.notebooks refresh $(ONLY)

assignments: $(READY)
	$(RUN) tools.assignments release

grade: $(READY)
	$(if $(and $(ASSIGNMENT),$(SUBMISSIONS)),,$(error Try make grade ASSIGNMENT=1 SUBMISSIONS=download.zip))
	$(RUN) tools.assignments grade "$(ASSIGNMENT)" "$(SUBMISSIONS)" "$(or $(MARKS),marks-$(ASSIGNMENT))" \
		$(if $(filter yes,$(NEWEST)),--newest) $(if $(filter yes,$(UNCONFINED)),--unconfined)

mark: $(READY)
	$(if $(or $(ASSIGNMENT),$(MARKS)),,$(error Try make mark ASSIGNMENT=1))
	$(RUN) tools.assignments mark "$(or $(MARKS),marks-$(ASSIGNMENT))"

hand-back: $(READY)
	$(if $(or $(ASSIGNMENT),$(MARKS)),,$(error Try make hand-back ASSIGNMENT=1))
	$(RUN) tools.assignments hand-back "$(or $(MARKS),marks-$(ASSIGNMENT))" \
		$(if $(GRADEBOOK),--gradebook "$(GRADEBOOK)") $(if $(COLUMN),--column "$(COLUMN)")

pdf: $(READY)
	@command -v latexmk >/dev/null || { echo "make pdf needs XeLaTeX and latexmk: see book/reference/contributing.md"; exit 1; }
	rm -rf _build/latex
	jupyter-book build --warningiserror --keep-going --builder latex .
	cd _build/latex && latexmk -pdf -dvi- -ps- -quiet -halt-on-error -interaction=nonstopmode book.tex
	@echo "The PDF is _build/latex/book.pdf"

clean:
	rm -rf _build dist

$(VENV)/.installed: pyproject.toml requirements.txt
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'rkseg needs Python 3.11 or later: try make PYTHON=python3.12')"
	$(PYTHON) -m venv $(VENV)
	$(RUN) pip install -r requirements.txt
	touch $@
