# The known answers of waits that CUPTI has no record of. They use the runtime and the driver.
SIGNALS_PROGRAM := $(BUILD)/tests/signals/waits
$(BUILD)/obj/plain/tests/signals/%.o: PROJECT_CFLAGS += -g -isystem $(CUDA_HOME)/include
$(SIGNALS_PROGRAM): $(call objects,tests/signals/waits.c) $(PROGRAM_KERNELS)
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(EXAMPLE_LINK_SHARED) $^ -lcuda -o $@

TEST_BUILDS += $(SIGNALS_PROGRAM)
GPU_TEST_BUILDS += $(SIGNALS_PROGRAM)
