# A thin layer over CMake. Each kind of build has its own folder under build/.
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
C_FILES = $(shell find include src cli examples tests bench -name '*.[ch]' | sort)
WINDOWS_FILES = %_win32.c tests/support/wine/%
SANITIZED = -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-O1
COMMA = ,

# $(call configure,KIND,OPTIONS), and the same for build and run_tests.
configure = cmake -S . -B build/$(1) -DHAUL_WERROR=ON --log-level=WARNING $(2)
define build
$(call configure,$(1),$(2))
cmake --build build/$(1) --parallel $(JOBS)
endef
define run_tests
$(call build,$(1),-DHAUL_BUILD_TESTS=ON $(2))
ctest --test-dir build/$(1) --parallel $(JOBS) --output-on-failure --no-tests=error
endef

MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: deb size viewer test-install test-sdl
.PHONY: release no-curl demo test test-asan test-tsan test-playcanvas lint format bench clean

release: setup-core
	$(call build,release)

# Every optional library is left out, and whatever needs one must name its switch.
no-curl: setup-core
	$(call build,no-curl,-C cmake/smallest.cmake)
	scripts/test-switches build/no-curl/haul

demo: release
	@scripts/demo build/release build/demo

# Both kinds of library, with the headers, the command and its manual.
PACKAGED = -DCMAKE_INSTALL_PREFIX=/usr -DHAUL_BUILD_EXAMPLES=OFF
deb: setup-deb
	$(call build,static,$(PACKAGED) -DHAUL_BUILD_CLI=OFF)
	$(call build,shared,$(PACKAGED) -DBUILD_SHARED_LIBS=ON '-DHAUL_PACKAGE_WITH=$(CURDIR)/build/static')
	rm -rf build/deb
	cpack --config build/shared/CPackConfig.cmake -B build/deb

test-install: deb setup-install
	tests/install/run build/deb/haul_*.deb build/static

size: setup-core
	@scripts/measure-size build/size

viewer: setup-sdl
	$(call build,release,-DHAUL_BUILD_SDL_EXAMPLES=ON)
	build/release/viewer build/release/porter porter.gltf

test: setup-test
	$(call run_tests,test,-DHAUL_BUILD_SDL_EXAMPLES=OFF)

test-sdl: setup-sdl-test
	$(call configure,test,-DHAUL_BUILD_TESTS=ON -DHAUL_BUILD_SDL_EXAMPLES=ON)
	cmake --build build/test --parallel $(JOBS) --target sdl_tests
	ctest --test-dir build/test --parallel $(JOBS) --output-on-failure --no-tests=error --tests-regex ^sdl_

test-asan: setup-test
	$(call run_tests,asan,$(SANITIZED) '-DHAUL_SANITIZE=address$(COMMA)undefined')

test-tsan: setup-test
	$(call run_tests,tsan,$(SANITIZED) -DHAUL_SANITIZE=thread)

# The real engine, at the version that tests/playcanvas/package.json pins.
test-playcanvas: release build/playcanvas/node_modules/.package-lock.json
	node tests/playcanvas/load.mjs build/release/haul build/playcanvas

build/playcanvas/node_modules/.package-lock.json: tests/playcanvas/package.json tests/playcanvas/package-lock.json | setup-node
	mkdir -p build/playcanvas
	cp $^ build/playcanvas
	npm ci --prefix build/playcanvas --ignore-scripts --no-audit --no-fund

lint: setup-lint
	scripts/test-check-layers
	scripts/check-layers
	@echo clang-format; clang-format --dry-run --Werror $(C_FILES)
	$(call configure,lint,-DHAUL_BUILD_TESTS=ON -DHAUL_BUILD_BENCH=ON -DCMAKE_BUILD_TYPE=Debug \
	  -DHAUL_BUILD_SDL_EXAMPLES=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON)
	@echo clang-tidy; printf '%s\n' $(filter-out $(WINDOWS_FILES) $(WEB_C_FILES),$(filter %.c,$(C_FILES))) | \
	  xargs -P $(JOBS) -n 1 clang-tidy -p build/lint --quiet --extra-arg=-fno-caret-diagnostics

format: setup-lint
	@clang-format -i $(C_FILES)

bench: setup-bench $(if $(filter 9%,$(or $(CASES),9)),web-bench-programs)
	$(call build,bench,-DHAUL_BUILD_BENCH=ON)
	bench/run build/bench $(CASES)

include cmake/platforms.mk
include cmake/web.mk

clean:
	rm -rf build

setup-%:
	@scripts/setup $*
