# The everyday commands. CMake does the building.

T ?= silt
F ?= $(shell git ls-files '*.c' '*.cc')

.PHONY: all dev tidy clean

all: build/build.ninja
	@ninja -C build $(TARGETS)

# One target, T, under the sanitizers.
dev: build-asan/build.ninja
	@ninja -C build-asan $(T)

build/build.ninja:
	cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release $(CMAKE_FLAGS)

build-asan/build.ninja:
	cmake -S . -B build-asan -G Ninja -DSILT_SANITIZE=ON $(CMAKE_FLAGS)

tidy: build/build.ninja
	@ninja -C build build.ninja >/dev/null
	echo $(F) | xargs -n 4 -P $$(nproc) clang-tidy --quiet -p build

clean:
	rm -rf build build-asan

-include local.mk
