# Each target sets up what it needs in .venv, and rebuilds whatever is out of date.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Options for pytest, as in: make test ARGS="-k sparse"
ARGS ?=

SOURCES := setup.py $(shell find src -type f) $(wildcard logreg_c/include/* logreg_c/*.pxd)
CYTHON_SOURCES := $(filter %.pyx %.pxd %.pxi,$(SOURCES))
BENCHMARKS := $(filter-out benchmarks/_%,$(sort $(wildcard benchmarks/*.py)))
SANITIZED := build/sanitize
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=undefined

.PHONY: demo test test-interop lint bench sanitize build clean
# Set-up steps share one environment, and benchmarks need the machine to themselves.
.NOTPARALLEL:

demo: build $(VENV)/has-plot $(VENV)/has-stats
	$(BIN)/python examples/demo.py build/demo

test: build $(VENV)/has-test
	$(BIN)/pytest $(ARGS)

# In an environment of its own, because it holds scikit-learn back.
test-interop: build
	$(MAKE) VENV=$(VENV)-interop $(VENV)-interop/has-test-interop
	$(VENV)-interop/bin/pytest $(patsubst %,tests/test_%.py,export_sklearn sklearn cv docs) $(ARGS)

lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(abspath $(BIN)):$$PATH" cython-lint $(CYTHON_SOURCES)
	$(BIN)/mypy

# A script that fails, or misses a target, fails the run but does not hide the others' figures.
bench: build $(VENV)/has-bench
	status=0; for script in $(BENCHMARKS); do \
		echo "== $$script"; $(BIN)/python $$script || status=1; \
	done; exit $$status

# A second build, apart from the checkout's. Python itself is not instrumented, so the runtime is
# preloaded (with libstdc++, for the exceptions of C++ dependencies) and its leaks are not reported.
sanitize: $(VENV)/has-test
	CC=gcc CFLAGS="-O1 -g -fno-omit-frame-pointer $(SANITIZERS)" LDFLAGS="$(SANITIZERS)" \
		$(BIN)/python setup.py --quiet build --build-base $(SANITIZED) \
		--build-lib $(SANITIZED)/lib
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
		ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1 \
		PYTHONMALLOC=malloc PYTHONSAFEPATH=1 PYTHONPATH=$(CURDIR)/$(SANITIZED)/lib \
		$(BIN)/pytest --capture=sys $(ARGS)

build: build/up-to-date

clean:
	rm -rf build dist wheelhouse *.egg-info
	find logreg_c -name '*.so' -delete

build/up-to-date: $(SOURCES) $(VENV)/ready
	$(BIN)/python setup.py --quiet build_ext --inplace
	touch $@

# The .pth file puts the checkout on the environment's path. An editable install would do the same,
# but compile everything afresh for each extra.
$(VENV)/ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=26.3"
	$(BIN)/python -m pip install --quiet --group build
	pwd > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/logreg_c.pth"
	touch $@

$(VENV)/has-%: $(VENV)/ready
	$(BIN)/python -m pip install --quiet --no-build-isolation --only-deps ".[$*]"
	touch $@
