TEST_BUILDS += $(BUILD)/tests/cli/rank

$(BUILD)/tests/cli/rank: tests/cli/rank.c
	@mkdir -p $(@D)
	@$(call say,CC,$<)
	$(CC) $(WARNINGS) -g -isystem $(CUDA_HOME)/include $< -L$(CUDA_HOME)/lib64 -L$(CUDA_HOME)/lib \
		-Wl,--enable-new-dtags,-rpath,$(CUDA_HOME)/lib64:$(CUDA_HOME)/lib -lcudart -o $@

TEST_BUILDS += $(BUILD)/tests/cli/doctor_probe

$(BUILD)/obj/plain/tests/cli/%.o: PROJECT_CFLAGS += -isystem $(CUDA_HOME)/include
$(BUILD)/tests/cli/doctor_probe: $(call objects,tests/cli/doctor_probe.c cli/refuse.c \
		cli/doctor/spin_program.c cli/doctor/driver.c) $(ANALYZER_LIB)
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(CC) $(LDFLAGS) $^ -ldl -o $@
