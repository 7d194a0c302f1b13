PYTHON ?= python3
export PYTHON
unexport PYTHONDONTWRITEBYTECODE  # the tests start hundreds of processes
export PATH := $(CURDIR)/.venv/bin:$(PATH)
PIP = .venv/bin/python -m pip install --quiet -c constraints.txt

.PHONY: demo test lint protos install install-dev

demo: install
	.venv/bin/sylbus demo

test: install-dev
	@# Download and compile once, outside any test's time limit.
	.venv/bin/sylbus transcribe services/sylbus/demo/dental-visit.flac >/dev/null
	.venv/bin/pytest -n 2 --dist loadfile $(PYTEST)

lint: install-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
	protos/generate --check

protos: install-dev
	protos/generate

install:
	@scripts/install-system
	@$(MAKE) --no-print-directory --silent .venv/installed

install-dev:
	@scripts/install-system test
	@$(MAKE) --no-print-directory --silent .venv/installed-dev

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | .venv/bin/python
	@echo "Installing Sylbus into .venv"
	$(PIP) -e .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | .venv/bin/python
	@echo "Installing Sylbus and its test tools into .venv"
	$(PIP) -e '.[dev]'
	@touch $@ .venv/installed
