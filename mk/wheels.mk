# manylinux wheels, cross-compiled against glibc 2.28. ARCHITECTURES=... picks some.
ARCHITECTURES ?= x86_64 aarch64
SYSROOTS := .deps/wheels
SEPARATE_TEST_AREAS += wheels

# Both conda's and Debian's layout. With -B the compiler tells scripts/bundle.py where a library is.
sysroot_folders = $(addprefix $(abspath $(SYSROOTS))/$*/,$(1))
CROSS = $(abspath $(SYSROOTS))/tools/bin/$*-conda-linux-gnu-
CROSS_FLAGS = \
	$(addprefix -isystem,$(call sysroot_folders,include root/usr/include root/usr/include/$*-linux-gnu)) \
	$(foreach folder,$(call sysroot_folders,lib root/usr/lib/$*-linux-gnu root/lib/$*-linux-gnu), \
		-B$(folder) -Xlinker -rpath-link=$(folder))
CROSS_SETTINGS = BUILD=$(BUILD)/$* CC='$(CROSS)gcc $(CROSS_FLAGS)' CXX='$(CROSS)g++ $(CROSS_FLAGS)' \
	AR=$(CROSS)ar STRIP=$(CROSS)strip HELP_FROM=$(BUILD)/tracecp

.PRECIOUS: $(SYSROOTS)/%/fetched
$(SYSROOTS)/%/fetched: packaging/wheel-packages.txt
	@$(call say,FETCH,$(@D))
	packaging/fetch-sysroot.sh $(SYSROOTS) $*
	touch $@

$(SYSROOTS)/auditwheel:
	$(PYTHON) -m pip install --quiet --target $@ auditwheel

.PHONY: wheels test-wheels
wheels:
	$(call fetch,python pip bundle)
	$(MAKE) $(PARALLEL) $(BUILD)/tracecp
	$(MAKE) $(ARCHITECTURES:%=wheel-for-%)

wheel-for-%: $(SYSROOTS)/tools/fetched $(SYSROOTS)/%/fetched $(SYSROOTS)/auditwheel
	@$(call say,PIP,dist/tracecp-$(VERSION)-py3-none-manylinux_2_28_$*.whl)
	$(CROSS_SETTINGS) $(PYTHON) -m pip wheel --quiet --no-deps --wheel-dir dist .
	PYTHONPATH=$(SYSROOTS)/auditwheel $(PYTHON) packaging/audit.py \
		dist/tracecp-$(VERSION)-py3-none-manylinux_2_28_$*.whl

# The unit tests are for the other processor, and go without sanitizers, which emulation breaks.
wheel-tests-for-%:
	$(CROSS_SETTINGS) $(MAKE) $(PARALLEL) BUILD=$(BUILD)/$* SANITIZERS= 'sanitized_objects=$$(objects)' \
		$(addprefix $(BUILD)/$*/tests/wheels/,rank causes) $(if $(filter aarch64,$*),unit-tests)

unit-tests: $(UNIT_TESTS)

$(SYSROOTS)/linux-%: tests/wheels/build-kernel.sh | $(SYSROOTS)/tools/fetched $(SYSROOTS)/%/fetched
	@$(call say,MAKE,$@)
	$< $(SYSROOTS)/$*/root/usr/src/linux-source-*.tar.xz $(CROSS) $@

WHEEL_SIMULATOR := $(addprefix $(SIM_DIR)/,libcudart.so.13 libcuda.so.1 libcupti.so.13)
$(BUILD)/tests/wheels/rank: tests/cli/rank.c $(WHEEL_SIMULATOR)
	@mkdir -p $(@D)
	$(CC) -g -isystem $(CUDA_HOME)/include $(wordlist 1,2,$^) -o $@

$(BUILD)/tests/wheels/causes: tests/sampling/causes.cc $(WHEEL_SIMULATOR)
	@mkdir -p $(@D)
	$(CXX) -O2 -g -pthread -static-libstdc++ -isystem $(CUDA_HOME)/include $(wordlist 1,2,$^) \
		-ldl -o $@

test-wheels: need-cuda wheels
	scripts/deps.sh install emulation
	$(MAKE) $(ARCHITECTURES:%=wheel-tests-for-%) \
		$(patsubst %,$(SYSROOTS)/linux-%,$(filter aarch64,$(ARCHITECTURES)))
	TRACECP_TEST_ARCHITECTURES='$(ARCHITECTURES)' $(MAKE) run-tests TESTS=wheels
