# The Makefile's targets for Windows, Arm and the portable POSIX path. ONLY='watch trust' picks test programs.
.PHONY: windows test-windows test-arm test-portable test-platforms windows-libraries arm-libraries

WINDOWS = --toolchain cmake/toolchain-windows.cmake '-DHAUL_CROSS_ROOT=$(CURDIR)/build/windows-libraries/root'
ARM = --toolchain cmake/toolchain-arm.cmake '-DHAUL_CROSS_ROOT=$(CURDIR)/build/arm-libraries/root'
# Quick to compile, and patient with an emulator.
EMULATED = -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG=-Og -DHAUL_TEST_SECONDS=1200
WITH_WINE = scripts/with-wine build/wine

# $(call run_some_tests,KIND,OPTIONS,WRAPPER). The build needs the wrapper too, since an example packs its assets.
define run_some_tests
$(call configure,$(1),-DHAUL_BUILD_TESTS=ON $(2))
$(3) cmake --build build/$(1) --parallel $(JOBS) $(if $(ONLY),--target haul_cli $(ONLY:%=test_%))
$(3) ctest --test-dir build/$(1) --parallel $(JOBS) --output-on-failure --no-tests=error \
  $(if $(ONLY),-R '^test_($(subst $() ,|,$(ONLY)))$$')
@scripts/count-tests build/$(1)
endef

windows-libraries arm-libraries: %-libraries: setup-%
	@scripts/$@ build/$@

windows: windows-libraries
	$(call build,windows-release,$(WINDOWS) -DHAUL_BUILD_EXAMPLES=OFF)

test-windows: windows-libraries
	$(call run_some_tests,windows,$(WINDOWS) $(EMULATED),$(WITH_WINE))

test-arm: arm-libraries
	$(call run_some_tests,arm,$(ARM) $(EMULATED))

test-portable: setup-test
	$(call run_some_tests,portable,-DHAUL_PORTABLE=ON $(EMULATED))

# A quick part of each, and then the bundles that each has packed, read on the others.
test-platforms: release
	$(MAKE) test-windows ONLY='win32 trust watch externals formats pack_format http_nginx serve_watch'
	$(MAKE) test-arm ONLY='base formats pack_format archive_zip image gltf http_requests'
	$(MAKE) test-portable ONLY='trust watch externals mounts'
	$(WITH_WINE) scripts/test-exchange build/exchange \
	  $(foreach command,release/haul windows/emulated/haul arm/emulated/haul,'$(CURDIR)/build/$(command)')
