# Each part keeps its rules in its own build.mk, and adds to the lists in mk/config.mk.
# 'make help' lists the goals.
.DEFAULT_GOAL := all
include mk/config.mk
include mk/toolkit.mk
include analyzer/build.mk
-include preload/build.mk
include cli/build.mk
ifneq ($(HAVE_CUDA),)
-include tests/sim/build.mk
-include examples/build.mk
include $(filter-out tests/sim/build.mk,$(wildcard tests/*/build.mk))
endif
include bench/build.mk
include mk/goals.mk
include mk/install.mk
include mk/wheels.mk
include mk/lint.mk

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
