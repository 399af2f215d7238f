OVERHEAD := $(BUILD)/bench/overhead
overhead_object = $(call objects,bench/overhead_$(1).c)
$(call objects,$(wildcard bench/overhead_*.c)): PROJECT_CFLAGS += -isystem $(CUDA_HOME)/include

$(OVERHEAD)/lib%.so: $(call overhead_object,%)
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(CC) -shared -Wl,-soname,$(@F) $(LDFLAGS) $^ -ldl -o $@

# The same calls, to a runtime that does nothing and to CUDA's.
$(OVERHEAD)/calls-null: $(call overhead_object,calls) $(OVERHEAD)/libnull_runtime.so
	@$(call say,LINK,$@)
	$(CC) -pthread $(LDFLAGS) $^ -Wl,-rpath,'$$ORIGIN' -o $@

$(OVERHEAD)/calls-null.so: $(call overhead_object,calls) $(OVERHEAD)/libnull_runtime.so
	@$(call say,LINK,$@)
	$(CC) -shared -pthread $(LDFLAGS) $^ -Wl,-rpath,'$$ORIGIN' -o $@

$(OVERHEAD)/calls: $(call overhead_object,calls) $(BUILD)/obj/cuda/tests/programs/kernels.o
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(EXAMPLE_LINK_SHARED) $^ -o $@

.SECONDARY: $(call overhead_object,null_runtime) $(call overhead_object,bare_wrapper)
BENCH_BUILDS += $(addprefix $(OVERHEAD)/,calls calls-null calls-null.so libbare_wrapper.so)
