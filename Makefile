PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
# The programs that the tests run, each with its Debian package.
PROGRAMS := mosquitto:mosquitto mosquitto_sub:mosquitto-clients promtool:prometheus chromium:chromium \
	openssl:openssl systemd-analyze:systemd
MISSING = $(foreach p,$(PROGRAMS),$(if $(shell PATH="$$PATH:/usr/sbin" command -v $(word 1,$(subst :, ,$p))),,$(word 2,$(subst :, ,$p))))

.PHONY: demo test lint bench programs

demo: $(VENV)/has-demo
	$(BIN)/edgewatch demo $(ARGS)

test: programs $(VENV)/has-test
	$(BIN)/pytest -q -n 2 $(ARGS)

lint: $(VENV)/has-test $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: programs $(VENV)/has-bench
	$(BIN)/python -m tests.benchmarks $(ARGS)

programs:
	$(if $(strip $(MISSING)),$(SUDO) apt-get update -qq && $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $(MISSING),@:)

$(VENV)/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[$*]'
	@touch $@

# Debian's Python has no pip until python3-venv is installed, which takes root. Its wheel can be had without.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo 'edgewatch needs Python 3.11 or later; name one, as in: make demo PYTHON=python3.11' >&2; exit 1; }
	$(PYTHON) -m venv --without-pip $(VENV)
	$(BIN)/python -m ensurepip --default-pip >/dev/null 2>&1 || { \
		cd $(VENV) && apt-get download python3-pip-whl && dpkg -x python3-pip-whl*.deb debian && \
		wheel=$$(echo debian/usr/share/python-wheels/pip-*.whl) && bin/python $$wheel/pip install -q $$wheel; }
