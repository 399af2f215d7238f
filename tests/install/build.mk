# These tests build the product twice from nothing and need pip's index, so they have their own goal.
SEPARATE_TEST_AREAS += install

.PHONY: test-install
test-install: need-cuda
	$(call fetch,examples python bundle pip install)
	$(MAKE) $(PARALLEL) $(SIMULATOR_BUILDS) $(BUILD)/tests/cli/rank
	$(MAKE) run-tests TESTS=install
