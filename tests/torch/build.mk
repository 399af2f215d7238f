# 'make test-torch': unmodified PyTorch under the tracer, on the simulator or with DEVICE=gpu.
# TORCH_PYTHON names an interpreter that has a CUDA build of it; else one is installed in .deps/.
SEPARATE_TEST_AREAS += torch

$(TORCH_VENV)/installed:
	@echo "Installing PyTorch (several GB) in $(@D). TORCH_PYTHON=... uses one that you have."
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet torch numpy
	@touch $@

.PHONY: sim-torch test-torch
sim-torch: $(SIMULATOR_BUILDS) $(SIM_LIBRARY_OBJECTS) $(if $(TORCH_PYTHON),,$(TORCH_VENV)/installed)
	@$(call say,LINK,cuBLAS and cuDNN in $(SIM_DIR))
	$(call sim_link_libraries,$(TORCH_INTERPRETER),$(SIM_DIR))

test-torch: $(BUILD)/libtracecp.so $(if $(TORCH_PYTHON),,$(TORCH_VENV)/installed) \
		$(if $(TORCH_ON_GPU),,sim-torch)
	TORCH_PYTHON=$(TORCH_INTERPRETER) TRACECP_TEST_BUILD=$(BUILD) \
		TRACECP_TEST_DEVICE=$(if $(TORCH_ON_GPU),gpu,sim) $(PYTHON) tests/run.py torch
