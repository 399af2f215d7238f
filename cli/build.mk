# Parts of the command add to these from their own build.mk.
CLI_SOURCES := $(filter-out cli/main.c,$(wildcard cli/*.c cli/*/*.c))
CLI_OBJECTS :=
CLI_LIBS := -pthread -ldl -lm
include $(wildcard cli/*/build.mk)

CLI_OBJECTS += $(call objects,$(CLI_SOURCES))
ALL += $(BUILD)/tracecp

$(BUILD)/tracecp: $(call objects,cli/main.c) $(CLI_OBJECTS) $(ANALYZER_LIB)
	$(CC) $(LDFLAGS) $^ $(CLI_LIBS) -o $@
