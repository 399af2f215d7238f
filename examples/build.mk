# Each example is compiled twice, once for each kind of default stream, and linked four ways:
#   examples/NAME             the shared runtime
#   examples/per-thread/NAME  the same, with --default-stream per-thread
#   examples/static/NAME      NVIDIA's static runtime, as plain nvcc links it: for a GPU
#   examples/sim-static/NAME  the simulator's runtime as an archive, which stands in for that
EXAMPLE_NAMES := $(basename $(notdir $(wildcard examples/*.cu)))
example_variant = $(addprefix $(BUILD)/examples/$(1),$(EXAMPLE_NAMES))
EXAMPLES := $(call example_variant,)

# Code for the GPUs that are here; with none, PTX for the oldest that this nvcc knows, which all run.
EXAMPLE_OLDEST_ARCH = $(shell $(NVCC) --list-gpu-arch | sort -t_ -k2 -n | head -n 1)
EXAMPLE_ARCH ?= $(if $(shell scripts/has-gpu.sh && echo yes),native,$(EXAMPLE_OLDEST_ARCH))
EXAMPLE_NVCCFLAGS ?= -O2 -g
EXAMPLE_COMPILE = $(NVCC) -std=c++17 -arch=$(EXAMPLE_ARCH) $(EXAMPLE_NVCCFLAGS) \
	-Wno-deprecated-gpu-targets -Xcompiler -Wall,-Wextra,-fPIC
EXAMPLE_LINK = $(NVCC) --no-device-link -Wno-deprecated-gpu-targets -Xcompiler -pthread
# A RUNPATH, unlike an RPATH, lets LD_LIBRARY_PATH choose another runtime.
EXAMPLE_LINK_SHARED = $(EXAMPLE_LINK) -cudart shared \
	-Xlinker --enable-new-dtags,-rpath,$(CUDA_HOME)/lib64:$(CUDA_HOME)/lib

$(BUILD)/obj/cuda/%.o: %.cu examples/common.cuh
	@mkdir -p $(@D)
	@$(call say,NVCC,$@)
	$(EXAMPLE_COMPILE) -c $< -o $@

$(BUILD)/obj/cuda-per-thread/%.o: %.cu examples/common.cuh
	@mkdir -p $(@D)
	@$(call say,NVCC,$@)
	$(EXAMPLE_COMPILE) --default-stream per-thread -c $< -o $@

$(EXAMPLES): $(BUILD)/examples/%: $(BUILD)/obj/cuda/examples/%.o
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(EXAMPLE_LINK_SHARED) $< -o $@

$(call example_variant,per-thread/): $(BUILD)/examples/per-thread/%: \
		$(BUILD)/obj/cuda-per-thread/examples/%.o
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(EXAMPLE_LINK_SHARED) $< -o $@

$(call example_variant,static/): $(BUILD)/examples/static/%: $(BUILD)/obj/cuda/examples/%.o
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(EXAMPLE_LINK) $< -o $@

$(call example_variant,sim-static/): $(BUILD)/examples/sim-static/%: \
		$(BUILD)/obj/cuda/examples/%.o $(SIM_STATIC_RUNTIME)
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(EXAMPLE_LINK) -cudart none $(filter %.o,$^) $(SIM_STATIC_LDLIBS) -o $@

ALL += $(EXAMPLES)
EXAMPLE_GPU_VARIANTS := $(call example_variant,per-thread/) $(call example_variant,static/)
EXAMPLE_SIM_VARIANTS := $(if $(SIM_STATIC_RUNTIME),$(call example_variant,sim-static/))
GPU_TEST_BUILDS += $(EXAMPLES) $(EXAMPLE_GPU_VARIANTS)
SIM_TEST_BUILDS += $(EXAMPLE_SIM_VARIANTS)
TEST_BUILDS += $(EXAMPLE_GPU_VARIANTS) $(EXAMPLE_SIM_VARIANTS)
