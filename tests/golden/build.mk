.PHONY: golden
golden: $(BUILD)/tracecp
	TRACECP_TEST_REWRITE=1 $(PYTHON) tests/run.py golden
