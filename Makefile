PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
PIP := "$(BIN)/python" -m pip install --quiet

.PHONY: install demo test lint

install: $(VENV)/.installed

demo: install
	"$(BIN)/lsinet" demo

test: lint
	PATH="$(BIN):$$PATH" "$(BIN)/pytest" --numprocesses 2 --dist loadfile

lint: $(VENV)/.installed-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/lint-imports" --no-logo
	"$(BIN)/mypy"

# torch goes first and alone, so that no other package has a say in which build of it is taken.
$(VENV)/.installed: requirements.txt pyproject.toml
	test -x "$(BIN)/pip" || $(PYTHON) -m venv $(VENV)
	$(PIP) "$$(grep '^torch==' requirements.txt)"
	$(PIP) -r requirements.txt
	$(PIP) --no-deps --editable .
	touch $@

$(VENV)/.installed-dev: requirements-dev.txt $(VENV)/.installed
	$(PIP) -r requirements-dev.txt
	touch $@
