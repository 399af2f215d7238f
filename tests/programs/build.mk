# The programs behind tests/known_answer, in the variants of examples/build.mk and by its rules.
PROGRAMS := $(BUILD)/tests/programs
PROGRAM_KERNELS := $(BUILD)/obj/cuda/tests/programs/kernels.o
PROGRAM_SCENARIO_SOURCES := $(wildcard tests/programs/scenarios/*.c)
PROGRAM_SCENARIOS := $(call objects,$(PROGRAM_SCENARIO_SOURCES))
PROGRAM_PER_THREAD_SCENARIOS := $(PROGRAM_SCENARIO_SOURCES:%.c=$(BUILD)/obj/cuda-per-thread/%.o)
PROGRAM_SERVER := $(call objects,tests/programs/server.c) $(PROGRAM_KERNELS)
PROGRAM_PLUGIN := $(call objects,tests/programs/plugin.c)

$(BUILD)/obj/plain/tests/programs/%.o: PROJECT_CFLAGS += -g -isystem $(CUDA_HOME)/include
$(PROGRAM_KERNELS): tests/programs/kernels.h

$(PROGRAM_PER_THREAD_SCENARIOS): $(BUILD)/obj/cuda-per-thread/%.o: %.c
	@mkdir -p $(@D)
	@$(call say,CC,$@)
	$(CC) $(PROJECT_CFLAGS) -isystem $(CUDA_HOME)/include -DCUDA_API_PER_THREAD_DEFAULT_STREAM \
		$(CPPFLAGS) $(CFLAGS) -g -MMD -MP -c $< -o $@

$(PROGRAMS)/scenarios: $(PROGRAM_SCENARIOS) $(PROGRAM_KERNELS)
$(PROGRAMS)/per-thread/scenarios: $(PROGRAM_PER_THREAD_SCENARIOS) $(PROGRAM_KERNELS)
$(PROGRAMS)/thrust: $(BUILD)/obj/cuda/tests/programs/thrust.o
$(PROGRAMS)/server: $(PROGRAM_SERVER)
$(PROGRAMS)/scenarios $(PROGRAMS)/per-thread/scenarios $(PROGRAMS)/thrust $(PROGRAMS)/server:
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(EXAMPLE_LINK_SHARED) $^ -ldl -o $@

$(PROGRAMS)/static/scenarios: $(PROGRAM_SCENARIOS) $(PROGRAM_KERNELS)
$(PROGRAMS)/static/server: $(PROGRAM_SERVER)
$(PROGRAMS)/static/scenarios $(PROGRAMS)/static/server:
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(EXAMPLE_LINK) $^ -o $@

$(PROGRAMS)/sim-static/scenarios: $(PROGRAM_SCENARIOS) $(PROGRAM_KERNELS)
$(PROGRAMS)/sim-static/server: $(PROGRAM_SERVER)
$(PROGRAMS)/sim-static/scenarios $(PROGRAMS)/sim-static/server: $(SIM_STATIC_RUNTIME)
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(EXAMPLE_LINK) -cudart none $(filter %.o,$^) $(SIM_STATIC_LDLIBS) -o $@

$(PROGRAMS)/plugin.so: $(PROGRAM_PLUGIN) $(PROGRAM_KERNELS)
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(EXAMPLE_LINK_SHARED) -shared $^ -o $@

$(PROGRAMS)/plugin_host: $(call objects,tests/programs/plugin_host.c)
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(CC) $(LDFLAGS) $^ -ldl -o $@

$(PROGRAMS)/driver_only: $(call objects,tests/programs/driver_only.c)
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(EXAMPLE_LINK) -cudart none -cudadevrt none $^ -lcuda -o $@

# What plain `nvcc` leaves of an example, and what `strip` leaves.
$(PROGRAMS)/readback-no-lines: $(BUILD)/examples/readback
	@mkdir -p $(@D)
	@$(call say,STRIP,$@)
	strip --strip-debug $< -o $@

$(PROGRAMS)/two_threads-stripped: $(BUILD)/examples/two_threads
	@mkdir -p $(@D)
	@$(call say,STRIP,$@)
	strip --strip-all $< -o $@

PROGRAM_BUILDS := $(addprefix $(PROGRAMS)/,scenarios per-thread/scenarios static/scenarios thrust \
	server static/server plugin.so plugin_host driver_only readback-no-lines two_threads-stripped)
PROGRAM_SIM_BUILDS := $(if $(SIM_STATIC_RUNTIME),$(addprefix $(PROGRAMS)/sim-static/,scenarios server))
GPU_TEST_BUILDS += $(PROGRAM_BUILDS)
SIM_TEST_BUILDS += $(PROGRAM_SIM_BUILDS)
TEST_BUILDS += $(PROGRAM_BUILDS) $(PROGRAM_SIM_BUILDS)
