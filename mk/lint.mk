# FILES=... limits both targets to some files or folders.
LINT_CFLAGS += $(filter-out -W% -f%,$(PROJECT_CFLAGS)) $(CPPFLAGS) -isystem $(CUDA_HOME)/include \
	-isystem $(CUDA_HOME)/extras/CUPTI/include
LINT = $(PYTHON) scripts/lint.py --stamps $(BUILD)/lint --cflags='$(LINT_CFLAGS)'

.PHONY: lint format
lint: $(LINT_NEEDS)
	$(LINT) $(LINT_OPTIONS) $(FILES)

format:
	$(LINT) --format $(FILES)
