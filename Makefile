# The everyday commands. CMake does the building; scripts/setup installs what is missing.

VENV := build/venv
SPARK_VENV := build/spark-venv
BENCH_VENV := build/bench-venv
PACKAGING_VENV := build/packaging-venv
THREADED_TESTS := test_api test_base test_block_heap test_delta_conflicts test_frames test_sort \
	test_store
T ?= silt
STRIDE ?= 1
F ?= $(shell git ls-files '*.c' '*.cc')

.PHONY: all demo test test-sanitized test-threads test-faults fuzz test-interop test-install wheel bench bench-memory dev lint tidy format clean

all: build/build.ninja
	@ninja -C build

demo: all
	SILT=$(CURDIR)/build/silt examples/demo.sh

test: all
	@scripts/setup python $(VENV) tests/requirements.txt
	@ninja -C build unit_tests
	ctest --test-dir build --output-on-failure -j $$(nproc)
	PYTHONPATH=$(CURDIR)/python $(VENV)/bin/pytest -q -n auto tests/python tests/package tests/front $(ARGS)

# The unit tests, and those through the command line, under AddressSanitizer and UndefinedBehaviorSanitizer.
test-sanitized: all build-asan/build.ninja
	@scripts/setup python $(VENV) tests/requirements.txt
	@ninja -C build-asan silt unit_tests
	ctest --test-dir build-asan --output-on-failure -j $$(nproc)
	SILT=$(CURDIR)/build-asan/silt $(VENV)/bin/pytest -q -n auto tests/python $(ARGS)

# The tests in which threads meet, under ThreadSanitizer. One of them forks.
test-threads: export TSAN_OPTIONS = halt_on_error=1 die_after_fork=0 atexit_sleep_ms=0
test-threads: build-tsan/build.ninja
	@scripts/setup python $(VENV) tests/requirements.txt
	@ninja -C build-tsan silt $(THREADED_TESTS)
	for test in $(THREADED_TESTS); do build-tsan/$$test || exit; done
	SILT=$(CURDIR)/build-tsan/silt SILT_OPTIONS="--threads 4" $(VENV)/bin/pytest -q -n auto \
		tests/python/test_parallel.py tests/python/test_many_keys.py \
		tests/python/test_query_shortcuts.py tests/python/test_stream_command.py $(ARGS)

# Fails every allocation, system call and request in turn, of which `make test` tries a sample.
# That takes hours. STRIDE=7 tries one in seven, and ARGS="'*request*' 'stream*'" picks tests and trials.
test-faults: build-asan/build.ninja
	@ninja -C build-asan test_faults
	FAULT_STRIDE=$(STRIDE) build-asan/test_faults $(ARGS)

# Ten minutes for each parser. ARGS="--seconds 30 csv sql" asks for less.
fuzz: build-fuzz/build.ninja
	@scripts/setup python $(VENV) tests/requirements.txt
	@ninja -C build-fuzz fuzzer silt
	$(VENV)/bin/python -m tests.fuzz.run $(ARGS)

# Against deltalake and real Delta Spark. ARGS="-m quick" runs a sample.
test-interop: all
	@scripts/setup java
	@scripts/setup python $(SPARK_VENV) tests/interop/requirements.txt
	$(SPARK_VENV)/bin/pytest -q tests/interop $(ARGS)

# Installs Silt in every way, outside the checkout.
test-install: all
	@scripts/setup packaging
	@scripts/setup python $(PACKAGING_VENV) tests/install/requirements.txt
	$(PACKAGING_VENV)/bin/pytest -q --noconftest tests/install $(ARGS)

# A wheel in dist/ that carries every library. Debian's librdkafka is too old for SCRAM on Kafka 4.
wheel:
	@scripts/setup build
	@scripts/setup python $(PACKAGING_VENV) tests/install/requirements.txt
	rm -rf build/wheel
	$(PACKAGING_VENV)/bin/pip wheel -q --no-deps -w build/wheel \
		--config-settings=cmake.define.SILT_PORTABLE=ON \
		--config-settings=cmake.define.SILT_LIBRDKAFKA="$$(realpath \
			$(PACKAGING_VENV)/lib/*/site-packages/confluent_kafka.libs/librdkafka*)" .
	PATH="$(CURDIR)/$(PACKAGING_VENV)/bin:$$PATH" auditwheel repair -w dist build/wheel/*.whl

bench: all
	@scripts/setup python $(BENCH_VENV) bench/requirements.txt 3.12
	$(BENCH_VENV)/bin/python -m bench $(ARGS)

bench-memory: all
	@scripts/setup python $(BENCH_VENV) bench/requirements.txt 3.12
	$(BENCH_VENV)/bin/python -m bench.memory $(ARGS)

# One target, T, under the sanitizers.
dev: build-asan/build.ninja
	@ninja -C build-asan $(T)

lint:
	@scripts/setup linters
	@scripts/setup python $(VENV) tests/requirements.txt
	git ls-files '*.c' '*.cc' '*.h' '*.inc' | xargs clang-format --dry-run --Werror
	$(VENV)/bin/python scripts/check_layers.py
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	@$(MAKE) --no-print-directory tidy

tidy: build/build.ninja
	@ninja -C build build.ninja >/dev/null
	@echo $(F) | xargs -n 4 -P $$(nproc) clang-tidy --quiet -p build --extra-arg=-fno-caret-diagnostics

format:
	git ls-files '*.c' '*.cc' '*.h' '*.inc' | xargs clang-format -i
	$(VENV)/bin/ruff format .

build/build.ninja:
	@scripts/setup build
	cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release $(CMAKE_FLAGS)

build-asan/build.ninja:
	@scripts/setup build
	cmake -S . -B build-asan -G Ninja -DSILT_SANITIZE=ON $(CMAKE_FLAGS)

build-tsan/build.ninja:
	@scripts/setup build
	cmake -S . -B build-tsan -G Ninja -DSILT_SANITIZE=thread $(CMAKE_FLAGS)

build-fuzz/build.ninja:
	@scripts/setup build
	@scripts/setup fuzzing
	CC=clang CXX=clang++ cmake -S . -B build-fuzz -G Ninja -DSILT_SANITIZE=ON -DSILT_FUZZ=ON \
		$(CMAKE_FLAGS) -DSILT_WERROR=OFF

clean:
	rm -rf build build-asan build-tsan build-fuzz python/silt/*.so

-include local.mk
