# `make fuzz` runs each target under libFuzzer for FUZZ_SECONDS; FUZZ=NAME picks targets. The
# ordinary tests run the same targets on fixed inputs, built by the ordinary compiler.
FUZZ_TARGETS := recording kineto nsys event_list
FUZZ ?= $(FUZZ_TARGETS)
FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang
FUZZ_CXX ?= clang++
FUZZ_DIR := $(BUILD)/tests/fuzz

FUZZ_SOURCES := tests/fuzz/harness.c $(IMPORT_SOURCES) $(INPUT_LIST_SOURCES) \
	$(filter-out %/command.c,$(wildcard cli/eventlist/*.c))
FUZZ_BATCH := $(if $(IMPORT_BATCH_OBJECT),inputs/kineto_batch.c)
FUZZ_FLAGS := -O1 -g $(SANITIZERS) -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
fuzz_objects = $(patsubst %.c,$(BUILD)/obj/fuzz/%.o,$(1))

FUZZ_REPLAYS := $(FUZZ_TARGETS:%=$(FUZZ_DIR)/replay_%)
TEST_BUILDS += $(FUZZ_REPLAYS)

$(BUILD)/obj/sanitized/inputs/%.o: inputs/%.cc
	@mkdir -p $(@D)
	@$(call say,CXX,$< (sanitized))
	$(CXX) $(IMPORT_CXXFLAGS) $(CPPFLAGS) -O0 -g1 $(SANITIZERS) -MMD -MP -c $< -o $@

$(FUZZ_REPLAYS): $(FUZZ_DIR)/replay_%: $(SANITIZED_ANALYZER_LIB) \
		$(call sanitized_objects,tests/fuzz/%.c tests/fuzz/replay.c $(FUZZ_SOURCES) $(FUZZ_BATCH))
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(CC) $(SANITIZERS) $(LDFLAGS) $(filter %.o,$^) $(filter %.a,$^) $(CLI_LIBS) -o $@

$(BUILD)/obj/fuzz/%.o: %.c
	@mkdir -p $(@D)
	@$(call say,CC,$< (fuzzed))
	$(FUZZ_CC) $(filter-out -W%,$(PROJECT_CFLAGS)) $(CPPFLAGS) $(FUZZ_FLAGS) \
		-fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

$(BUILD)/obj/fuzz/%.o: %.cc
	@mkdir -p $(@D)
	@$(call say,CXX,$< (fuzzed))
	$(FUZZ_CXX) $(filter-out -W%,$(IMPORT_CXXFLAGS)) $(CPPFLAGS) $(FUZZ_FLAGS) \
		-fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

$(FUZZ_TARGETS:%=$(FUZZ_DIR)/fuzz_%): $(FUZZ_DIR)/fuzz_%: \
		$(call fuzz_objects,tests/fuzz/%.c $(FUZZ_SOURCES) $(FUZZ_BATCH) $(ANALYZER_SOURCES))
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(FUZZ_CXX) $(FUZZ_FLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ $(CLI_LIBS) -o $@

.PHONY: fuzz fuzz-seeds $(FUZZ_TARGETS:%=fuzz-%)
fuzz:
	$(FUZZ_CXX) --version >/dev/null 2>&1 || { echo "tracecp: make fuzz needs clang and its" \
		"libFuzzer (Debian: clang, libclang-rt-dev)" >&2; exit 1; }
	$(MAKE) $(PARALLEL) $(FUZZ:%=fuzz-%)

fuzz-seeds:
	$(PYTHON) -m tests.fuzz.seeds $(FUZZ_DIR)/corpus

$(FUZZ_TARGETS:%=fuzz-%): fuzz-%: $(FUZZ_DIR)/fuzz_% fuzz-seeds
	@$(call say,FUZZ,$* for $(FUZZ_SECONDS) s)
	$< $(FUZZ_DIR)/corpus/$* -max_total_time=$(FUZZ_SECONDS) -timeout=30 -max_len=32768 \
		$(if $(filter kineto event_list,$*),-dict=tests/fuzz/json.dict) \
		-artifact_prefix=$(FUZZ_DIR)/$*- >$(FUZZ_DIR)/$*.log 2>&1 || \
		{ tail -n 60 $(FUZZ_DIR)/$*.log; exit 1; }
	echo "$*: $$(tail -n 1 $(FUZZ_DIR)/$*.log), clean"
