# The Makefile's targets for the browser. docs/web.md describes them.
.PHONY: web viewer-web size-web test-web lint-web bench-web web-bench-programs
WEB_C_FILES = $(filter %_web.c %/http_fetch.c tests/web/%.c bench/web/%.c,$(C_FILES))

web: setup-web build/web/porter/porter.gltf
	scripts/web-build build/web -DHAUL_WERROR=ON -DHAUL_BUILD_TESTS=ON -DHAUL_BUILD_BENCH=ON

# The viewer's model is made by a program for this machine.
build/web/porter/porter.gltf: $(wildcard examples/viewer/sample/*.[ch]) | setup-core
	mkdir -p $(@D)
	$(CC) -o build/web/make_porter $(filter %.c,$^) $$(pkg-config --cflags --libs libpng jansson) -lm
	build/web/make_porter $(@D)

viewer-web: web release
	build/release/haul serve build/web

size-web: setup-web
	scripts/web-size build/web-small

lint-web: setup-web setup-lint
	@echo clang-tidy; printf '%s\n' $(WEB_C_FILES) | xargs -P $(JOBS) -I FILE clang-tidy --quiet FILE -- -std=c11 \
	  -Iinclude -Isrc -fno-caret-diagnostics $$(emcc --cflags)

test-web: web size-web release setup-test build/playwright/node_modules/.package-lock.json
	BUILD=build PROGRAMS=build/web HAUL=build/release/haul \
	  node --test --test-reporter=spec --test-concurrency=$(JOBS) tests/web/*.test.mjs

build/playwright/node_modules/.package-lock.json: tests/web/package.json tests/web/package-lock.json | setup-node
	mkdir -p build/playwright
	cp $^ build/playwright
	npm ci --prefix build/playwright --ignore-scripts --no-audit --no-fund

web-bench-programs: web build/playcanvas/node_modules/.package-lock.json

bench-web:
	$(MAKE) bench CASES=9
