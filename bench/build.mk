# A benchmark is a script bench/NAME.py with a main(); its build rules are in bench/NAME.mk.
ifneq ($(HAVE_CUDA),)
include $(filter-out bench/build.mk,$(wildcard bench/*.mk))
endif

BENCH_NAMES = $(basename $(notdir $(shell grep -l '^def main\b' bench/*.py)))
BENCH ?= $(BENCH_NAMES)
BENCH_UNKNOWN = $(filter-out $(BENCH_NAMES),$(BENCH))

.PHONY: bench bench-builds
bench-builds: $(ALL) $(BENCH_BUILDS)

# One at a time, and all of them even if one fails.
bench: need-cuda
	$(if $(BENCH_UNKNOWN),$(error no benchmark '$(BENCH_UNKNOWN)'; there are: $(BENCH_NAMES)))
	$(MAKE) $(PARALLEL) bench-builds
	export TRACECP_TEST_BUILD=$(BUILD) PYTHONPATH="$(CURDIR)$${PYTHONPATH:+:$$PYTHONPATH}"; \
	if scripts/has-gpu.sh; then export TRACECP_TEST_DEVICE=$${TRACECP_TEST_DEVICE:-gpu}; fi; \
	status=0; for name in $(BENCH); do \
		printf '\n## %s\n\n' $$name; $(PYTHON) -m bench.$$name || status=1; \
	done; exit $$status
