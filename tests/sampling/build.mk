SAMPLING := $(BUILD)/tests/sampling

# Without optimization every frame needs a frame pointer, which a blocked thread does not tell.
SAMPLING_CAUSES := $(addprefix $(SAMPLING)/causes-,optimized unoptimized)
$(SAMPLING_CAUSES): $(SAMPLING)/causes-%: tests/sampling/causes.cc
	@mkdir -p $(@D)
	@$(call say,CXX,$@)
	$(CXX) $(STACKS_FLAGS_$*) $(STACKS_CUDA) -Wl,--build-id $< $(STACKS_RUNTIME) -ldl \
		-Wl,-rpath,'$$ORIGIN/site-packages' -o $@

$(BUILD)/obj/plain/tests/sampling/%.o: PROJECT_CFLAGS += -g $(STACKS_CUDA)

SAMPLING_LINKED := $(addprefix $(SAMPLING)/,confine plugin.so sensitive sensitive-tsan launches \
	unwinding interrupting for_tsan.so site-packages/slow_to_load.so)
$(SAMPLING)/confine: $(call objects,tests/sampling/confine.c)
$(SAMPLING)/plugin.so: $(call objects,tests/sampling/plugin.c)
$(SAMPLING)/for_tsan.so: $(call objects,tests/capture/programs/for_tsan.c)
$(SAMPLING)/plugin.so $(SAMPLING)/for_tsan.so: SAMPLING_LIBS = -shared
$(SAMPLING)/site-packages/slow_to_load.so: $(call objects,tests/sampling/slow_to_load.c)
$(SAMPLING)/site-packages/slow_to_load.so: SAMPLING_LIBS = -shared -s
$(SAMPLING)/unwinding: $(call objects,tests/sampling/unwinding.c preload/stack/cfi.c \
	preload/stack/other_stack.c)
$(SAMPLING)/interrupting: $(call objects,tests/sampling/interrupting.c preload/sample/interrupt.c)
$(SAMPLING)/interrupting: SAMPLING_LIBS = -pthread
$(SAMPLING)/launches: $(call objects,tests/sampling/launches.c)
$(SAMPLING)/sensitive $(SAMPLING)/sensitive-tsan: $(call objects,tests/sampling/sensitive.c)
$(SAMPLING)/sensitive $(SAMPLING)/launches: SAMPLING_LIBS = $(STACKS_RUNTIME)
$(SAMPLING)/sensitive-tsan: $(call objects,tests/capture/programs/for_tsan.c)
$(SAMPLING)/sensitive-tsan: SAMPLING_LIBS = $(STACKS_RUNTIME) -rdynamic -fsanitize=thread
$(SAMPLING_LINKED):
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(CC) $(LDFLAGS) -Wl,--build-id $^ $(SAMPLING_LIBS) -ldl -o $@

SAMPLING_BUILDS := $(SAMPLING_CAUSES) $(SAMPLING_LINKED)
TEST_BUILDS += $(SAMPLING_BUILDS)

# The suites that look for harm, with ten times as many samples.
.PHONY: test-sampling
test-sampling: all $(SAMPLING_BUILDS) capture-programs
	$(MAKE) $(PARALLEL) $(STACKS_BUILDS)
	TRACECP_TEST_BUILD=$(BUILD) TRACECP_TEST_SAMPLE_HZ=10000 $(PYTHON) tests/run.py \
		$(addprefix tests/capture/test_,never_harm.py never_lose.py endings.py) \
		$(addprefix tests/stacks/test_,harmless.py python.py) tests/sampling/test_harmless.py
