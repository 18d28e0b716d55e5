# Each target does its own set-up in .venv, from Python 3.11 or later alone.
PYTHON ?= python3
BIN := .venv/bin
CONSTRAINTS := .github/constraints.txt
GET_UV := install --quiet --disable-pip-version-check --constraint $(CONSTRAINTS) uv
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint $(CONSTRAINTS) --build-constraint $(CONSTRAINTS)
# uv leaves bytecode to the first import, which this variable prevents.
INSTALL += $(if $(PYTHONDONTWRITEBYTECODE),--compile-bytecode)
TUNE_GC := from pipeline import garbage; garbage.reduce_garbage_collection()

.PHONY: report test test-unit lint benchmark

report: .venv/.installed
	$(BIN)/hypocrisy report

test: .venv/.installed-dev
	$(BIN)/pytest -n auto --dist loadgroup

test-unit: .venv/.installed-dev
	$(BIN)/pytest -n auto tests/unit

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/.installed-dev
	$(BIN)/python -m benchmarks

# uv installs the packages, and pip itself, many times as fast as pip. Some systems have pip only inside a venv.
$(BIN)/uv:
	$(PYTHON) -m venv --without-pip .venv
	$(PYTHON) -m pip --python $(BIN)/python $(GET_UV) 2>/dev/null || ($(PYTHON) -m venv .venv && $(BIN)/pip $(GET_UV))

.venv/.installed: pyproject.toml $(CONSTRAINTS) | $(BIN)/uv
	@# These suffice to download Quarto while the others are installed. The render waits for it, and reports any failure.
	$(INSTALL) filelock platformdirs py-rattler pydantic pyyaml
	@$(BIN)/python -m pipeline.publish.quarto --help >/dev/null &
	@# Each half of these is compiled by its first import, while the others are installed, and not by both documents' kernels.
	$(INSTALL) great-tables ipykernel jinja2 nbclient pingouin plotnine pyarrow
	@$(BIN)/python -c '$(TUNE_GC); import scipy.stats, statsmodels.api, pingouin' 2>/dev/null & \
	$(BIN)/python -c '$(TUNE_GC); import ipykernel.kernelapp, ipykernel.debugger, nbclient, pandas, great_tables, pipeline.report.drawing, matplotlib.pyplot' 2>/dev/null & \
	$(INSTALL) --editable . pip && wait
	touch $@

.venv/.installed-dev: pyproject.toml $(CONSTRAINTS) | $(BIN)/uv
	$(INSTALL) --editable '.[dev]' pip
	touch $@ .venv/.installed
