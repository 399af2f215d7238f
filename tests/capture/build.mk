# The programs behind tests/capture, and the tracer under ThreadSanitizer.
CAPTURE := $(BUILD)/tests/capture
CAPTURE_SOURCES := tests/capture/programs
CAPTURE_KERNELS := $(BUILD)/obj/cuda/tests/programs/kernels.o
CAPTURE_AWKWARD := $(call objects,$(wildcard $(CAPTURE_SOURCES)/awkward/*.c))
CAPTURE_RUNTIME := $(BUILD)/sim/libcudart.so.13
capture_object = $(call objects,$(CAPTURE_SOURCES)/$(1).c)

$(BUILD)/obj/plain/tests/capture/%.o: PROJECT_CFLAGS += -g -isystem $(CUDA_HOME)/include

define capture_link
@mkdir -p $(@D)
@$(call say,LINK,$@)
$(CC) -pthread $(LDFLAGS) $^ $(1) -Wl,--as-needed -lstdc++ -ldl -o $@
endef

# Linked to the stand-ins, which have the real libraries' names and symbol versions.
$(CAPTURE)/awkward: $(CAPTURE_AWKWARD) $(CAPTURE_KERNELS) $(CAPTURE_RUNTIME)
	$(call capture_link,)
$(CAPTURE)/awkward-tsan: $(CAPTURE_AWKWARD) $(call capture_object,for_tsan) $(CAPTURE_KERNELS) \
		$(CAPTURE_RUNTIME)
	$(call capture_link,-rdynamic -fsanitize=thread)
$(CAPTURE)/awkward-static: $(CAPTURE_AWKWARD) $(CAPTURE_KERNELS) $(SIM_STATIC_RUNTIME)
	$(call capture_link,)
$(CAPTURE)/rival: $(call capture_object,rival) $(CAPTURE_KERNELS) $(CAPTURE_RUNTIME) \
		$(BUILD)/sim/libcupti.so.13
	$(call capture_link,)
$(CAPTURE)/own_malloc: $(call capture_object,own_malloc) $(CAPTURE_KERNELS) $(CAPTURE_RUNTIME)
	$(call capture_link,-rdynamic)
$(CAPTURE)/stalls: $(call capture_object,stalls) $(CAPTURE_KERNELS) $(CAPTURE_RUNTIME)
	$(call capture_link,-rdynamic)
$(CAPTURE)/own_libunwind: $(call capture_object,own_libunwind) $(CAPTURE_RUNTIME)
	$(call capture_link,-lunwind)
$(CAPTURE)/buffered $(CAPTURE)/redirected: $(CAPTURE)/%: $(CAPTURE_SOURCES)/%.cc $(CAPTURE_RUNTIME)
	$(call capture_link,-Wall -Wextra -isystem $(CUDA_HOME)/include)
$(CAPTURE)/awkward-asan: $(CAPTURE_AWKWARD) $(CAPTURE_KERNELS) $(CAPTURE_RUNTIME)
	$(call capture_link,-fsanitize=address)
$(CAPTURE)/plugin-%.so: $(call capture_object,plugin) $(BUILD)/sim/libcudart.so.%
	$(call capture_link,-shared)
$(CAPTURE)/killer.so: $(call capture_object,killer)
	$(call capture_link,-shared)
$(CAPTURE)/plugin_host: $(call capture_object,plugin_host)
	$(call capture_link,)

$(BUILD)/obj/tsan/%.o: %.c
	@mkdir -p $(@D)
	@$(call say,CC,$< (ThreadSanitizer))
	$(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) -O1 -g -fsanitize=thread -MMD -MP -c $< -o $@

# The wrappers hold no state, and are slow to compile.
CAPTURE_TSAN_SOURCES := $(filter-out preload/calls/wrappers.c preload/calls/table.c,$(PRELOAD_SOURCES))
$(CAPTURE)/libtracecp-tsan.so: $(CAPTURE_TSAN_SOURCES:%.c=$(BUILD)/obj/tsan/%.o) \
		$(call objects,preload/calls/wrappers.c preload/calls/table.c) $(ANALYZER_LIB)
	$(call capture_link,$(PRELOAD_LDFLAGS) -fsanitize=thread)

.PHONY: cuda-releases capture-programs
cuda-releases:
	tests/capture/fetch_releases.sh .deps/cuda

capture-programs: $(PRELOAD_LIB) $(SIM_TARGETS) $(addprefix $(CAPTURE)/,awkward awkward-static \
	awkward-tsan libtracecp-tsan.so awkward-asan rival own_malloc stalls own_libunwind buffered \
	redirected plugin-12.so plugin-13.so plugin_host killer.so) \
	$(BUILD)/tests/programs/server $(BUILD)/tests/programs/sim-static/server
.SECONDARY: $(call capture_object,plugin)
TEST_BUILDS += capture-programs cuda-releases
