BENCH_BUILDS += $(BUILD)/bench/stacks.so

$(BUILD)/bench/stacks.so: $(call objects,bench/stacks.c $(wildcard preload/stack/*.c) \
		preload/system/system.c preload/system/loaded.c) $(ANALYZER_LIB)
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(CC) $(LDFLAGS) -shared $^ -pthread -ldl -o $@
