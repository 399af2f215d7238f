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

# For 'make test-gpu' on a machine that lacks the command's libraries.
CLI_BARE := $(BUILD)/tracecp-bare
$(CLI_BARE): $(call objects,cli/main.c tests/cli/bare.c) \
		$(filter-out $(call objects,$(CLI_LIBRARY_USERS)) $(IMPORT_BATCH_OBJECT),$(CLI_OBJECTS)) \
		$(ANALYZER_LIB)
	@$(call say,LINK,$@)
	$(CC) $(LDFLAGS) $^ $(filter-out $(IMPORT_LIBS),$(CLI_LIBS)) -o $@

TEST_BUILDS += $(CLI_BARE)
GPU_TEST_BUILDS += $(BUILD)/tests/cli/rank
