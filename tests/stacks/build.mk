STACKS := $(BUILD)/tests/stacks
STACKS_CUDA := -isystem $(CUDA_HOME)/include
STACKS_RUNTIME := -L$(CUDA_HOME)/lib64 -Wl,-rpath,$(CUDA_HOME)/lib64 -lcudart -pthread

$(BUILD)/obj/plain/tests/stacks/%.o: PROJECT_CFLAGS += -g $(STACKS_CUDA)

$(STACKS)/dump_stacks: $(call objects,tests/stacks/dump_stacks.c) $(ANALYZER_LIB)
$(STACKS)/awkward: $(call objects,tests/stacks/awkward.c)
$(STACKS)/awkward: STACKS_LIBS := $(STACKS_RUNTIME)
$(STACKS)/site-packages/device.so: $(call objects,tests/stacks/extension.c)
$(STACKS)/site-packages/device.so: STACKS_LIBS := -shared $(STACKS_RUNTIME)
$(STACKS)/dump_stacks $(STACKS)/awkward $(STACKS)/site-packages/device.so:
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(CC) $(LDFLAGS) -Wl,--build-id $^ $(STACKS_LIBS) -pthread -ldl -o $@

STACKS_PLUGINS := $(STACKS)/plugin-512.so $(STACKS)/plugin-768.so
$(STACKS_PLUGINS): $(STACKS)/plugin-%.so: tests/stacks/plugin.cc
	@mkdir -p $(@D)
	@$(call say,CXX,$@)
	$(CXX) -O1 -g -fPIC -shared -DFRAME_SIZE=$* $< -pthread -ldl -o $@

# One program, as each way of building leaves it.
STACKS_FLAGS_optimized := -O2 -g
STACKS_FLAGS_unoptimized := -O0 -g
STACKS_FLAGS_dwarf4-fixed := -O2 -gdwarf-4 -gz -no-pie
STACKS_FLAGS_split-dwarf := -O2 -g -gsplit-dwarf
STACKS_COMPILED := $(addprefix $(STACKS)/sites-,optimized unoptimized dwarf4-fixed split-dwarf)
$(STACKS_COMPILED): $(STACKS)/sites-%: tests/stacks/sites.cc
	@mkdir -p $(@D)
	@$(call say,CXX,$@)
	$(CXX) $(STACKS_FLAGS_$*) $(STACKS_CUDA) -Wl,--build-id $< $(STACKS_RUNTIME) -o $@

STACKS_STRIP_no-lines := --strip-debug
STACKS_STRIP_stripped := --strip-all
STACKS_STRIP_debug-link := --strip-all --add-gnu-debuglink=$(STACKS)/sites-optimized
STACKS_STRIPPED := $(addprefix $(STACKS)/sites-,no-lines stripped debug-link)
$(STACKS_STRIPPED): $(STACKS)/sites-%: $(STACKS)/sites-optimized
	@$(call say,STRIP,$@)
	objcopy $(STACKS_STRIP_$*) $< $@

STACKS_BUILDS := $(STACKS_COMPILED) $(STACKS_STRIPPED) $(STACKS_PLUGINS) \
	$(addprefix $(STACKS)/,dump_stacks awkward site-packages/device.so)
TEST_BUILDS += $(STACKS_BUILDS)

# Every supported Python, and one that is not, from conda-forge.
STACKS_PYTHONS := $(patsubst %,.deps/python-%/bin/python,3.9 3.10 3.11 3.12 3.13 3.13t 3.14 3.14t)
STACKS_CONDA = $(or $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool)))),\
	$(error make test-pythons needs micromamba, mamba or conda))
$(STACKS_PYTHONS): .deps/python-%/bin/python:
	@$(call say,FETCH,Python $*)
	$(STACKS_CONDA) create --quiet --yes --prefix $(abspath .deps/python-$*) --override-channels \
		--channel conda-forge $(if $(filter %t,$*),python-freethreading=$(*:t=),python=$*)

.PHONY: test-pythons
test-pythons: all $(STACKS_BUILDS) $(SAMPLING_BUILDS) capture-programs $(STACKS_PYTHONS)
	TRACECP_TEST_BUILD=$(BUILD) TRACECP_TEST_ALL_PYTHONS=1 $(PYTHON) tests/run.py \
		tests/sampling/test_causes.py
	TRACECP_TEST_ALL_PYTHONS=1 $(MAKE) test-sampling
