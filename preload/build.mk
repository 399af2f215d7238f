PRELOAD_SOURCES := $(wildcard preload/*.c preload/*/*.c)
PRELOAD_LIB := $(BUILD)/libtracecp.so

# nodelete: exit handlers and CUPTI's callbacks point into it, whoever closes it.
# now: binding a symbol late needs more stack than a small thread may have.
PRELOAD_LDFLAGS := -shared -pthread -Wl,-z,nodelete,-z,now,--as-needed,--gc-sections \
	-Wl,--exclude-libs,ALL

$(PRELOAD_LIB): $(call objects,$(PRELOAD_SOURCES)) $(ANALYZER_LIB)
	@$(call say,LINK,$@)
	$(CC) $(PRELOAD_LDFLAGS) -Wl,-z,defs $(CFLAGS) $(LDFLAGS) $^ -ldl -o $@

ALL += $(PRELOAD_LIB)
