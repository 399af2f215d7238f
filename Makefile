# Each part keeps its rules in its own build.mk, and adds to the lists in mk/config.mk.
.DEFAULT_GOAL := all
include mk/config.mk
include analyzer/build.mk
-include preload/build.mk
include cli/build.mk
-include tests/sim/build.mk
-include examples/build.mk
include $(filter-out tests/sim/build.mk,$(wildcard tests/*/build.mk))
-include bench/build.mk
include mk/lint.mk

.PHONY: all clean
all: $(ALL)

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
