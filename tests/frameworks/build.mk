# 'make test-frameworks': unmodified frameworks under the tracer, on the simulator, from environments
# in .deps/. With DEVICE=gpu it fetches nothing, and tests those that FRAMEWORKS_PYTHON has.
SEPARATE_TEST_AREAS += frameworks
FRAMEWORKS_PYTHON ?= $(PYTHON)
FRAMEWORK_VENVS := .deps/frameworks .deps/cupy
PACKAGES_frameworks := 'jax[cuda13]' 'numba-cuda[cu13]'
# The last release that links the shared runtime.
PACKAGES_cupy := cupy-cuda12x==12.3.0 'numpy<2' \
	$(patsubst %,nvidia-%-cu12,cuda-nvrtc cuda-runtime cublas cufft curand cusolver cusparse)

$(FRAMEWORK_VENVS:=/installed): .deps/%/installed:
	@echo Installing $(PACKAGES_$*) "(several GB) in $(@D)."
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet $(PACKAGES_$*)
	@touch $@

$(TORCH_VENV)/lightning-installed: $(TORCH_VENV)/installed
	$(@D)/bin/pip install --quiet --no-deps lightning lightning-utilities torchmetrics pyyaml tqdm \
		packaging
	@touch $@

.PHONY: sim-frameworks test-frameworks
# JAX's cuBLAS and cuDNN may be of other releases than PyTorch's, so its stand-ins have a folder.
sim-frameworks: sim-torch $(SIM_NVML) $(FRAMEWORK_VENVS:=/installed) \
		$(if $(TORCH_PYTHON),,$(TORCH_VENV)/lightning-installed)
	mkdir -p $(BUILD)/sim-jax/sim
	cp -p $(SIMULATOR_BUILDS) $(SIM_NVML) $(BUILD)/sim-jax/sim/
	$(call sim_link_libraries,.deps/frameworks/bin/python,$(BUILD)/sim-jax/sim)

test-frameworks: $(BUILD)/libtracecp.so $(BUILD)/tracecp $(if $(TORCH_ON_GPU),,sim-frameworks)
	TORCH_PYTHON=$(TORCH_INTERPRETER) FRAMEWORKS_PYTHON=$(FRAMEWORKS_PYTHON) \
		TRACECP_TEST_BUILD=$(BUILD) TRACECP_TEST_DEVICE=$(if $(TORCH_ON_GPU),gpu,sim) \
		$(PYTHON) tests/run.py frameworks
