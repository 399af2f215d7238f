# The simulator: stand-ins for NVIDIA's libraries, in $(BUILD)/sim. See README.md.
SIM_DIR := $(BUILD)/sim
SIM_GENERATED := $(BUILD)/obj/sim/generated
SIM_INCLUDES := -isystem $(CUDA_HOME)/include -I$(SIM_GENERATED)
# A call's own frame stays on the stack during its callbacks, as in NVIDIA's libraries.
SIM_CFLAGS = $(PROJECT_CFLAGS) $(SIM_INCLUDES) -Wno-missing-field-initializers $(CPPFLAGS) \
	$(CFLAGS) -fno-optimize-sibling-calls
# NVIDIA's libraries have no debug information either. SIM_STRIP= keeps it.
SIM_STRIP ?= -s

SIM_DRIVER := $(SIM_DIR)/libcuda.so.1
SIM_STATIC_RUNTIME := $(SIM_DIR)/libcudart_static.a
SIM_STATIC_LDLIBS := $(SIM_STATIC_RUNTIME) -ldl -lpthread
SIM_CUPTIS := $(addprefix $(SIM_DIR)/libcupti.so.,11.8 12 13)
SIM_RUNTIMES := $(addprefix $(SIM_DIR)/libcudart.so.,12 13)
SIMULATOR_BUILDS := $(SIM_DIR)/loader.so $(SIM_DRIVER) $(SIM_RUNTIMES) $(SIM_CUPTIS)
SIM_TARGETS := $(SIMULATOR_BUILDS) $(SIM_STATIC_RUNTIME)
ALL += $(SIM_TARGETS)
SIM_TEST_BUILDS += $(SIM_TARGETS)
LINT_CFLAGS += -I$(SIM_GENERATED)
LINT_NEEDS += $(SIM_GENERATED)/driver_api.h

.PHONY: sim
sim: $(SIM_TARGETS)

sim_sources = $(wildcard $(patsubst %,tests/sim/%/*.c,$(1)))
sim_objects = $(patsubst tests/sim/%.c,$(BUILD)/obj/sim/shared/%.o,$(call sim_sources,$(1)))
sim_compile = $(CC) $(SIM_CFLAGS) $(1) -MMD -MP -c $< -o $@
sim_link = $(CC) -shared -pthread $(CFLAGS) $(LDFLAGS) $(SIM_STRIP) -static-libgcc -Wl,-Bsymbolic \
	-Wl,-soname,$(@F) $(patsubst %,-Xlinker --version-script=%,$(filter %.map,$^)) \
	$(filter %.o,$^) -ldl -o $@

SIM_GENERATED_FILES := $(addprefix $(SIM_GENERATED)/,driver_api.h driver_entries.c \
	cuda_12_params.h runtime_12_entries.c runtime_13_entries.c callback_names.c)
$(SIM_GENERATED_FILES): $(SIM_GENERATED)/stamp ;
$(SIM_GENERATED)/stamp: tests/sim/generate.py $(call sim_sources,driver runtime)
	@mkdir -p $(@D) $(SIM_DIR)
	@$(call say,GEN,$(@D))
	$(PYTHON) $< $(CUDA_HOME)/include $(@D)
	@touch $@

$(BUILD)/obj/sim/shared/%.o: tests/sim/%.c | $(SIM_GENERATED)/driver_api.h
	@mkdir -p $(@D)
	@$(call say,CC,$<)
	$(call sim_compile)

$(BUILD)/obj/sim/static/%.o: tests/sim/%.c | $(SIM_GENERATED)/driver_api.h
	@mkdir -p $(@D)
	$(call sim_compile,-DSIM_STATIC -g0)

$(SIM_GENERATED)/%.o: $(SIM_GENERATED)/%.c
	$(call sim_compile,-O1 -g0)

$(SIM_GENERATED)/static_entries.o: $(SIM_GENERATED)/runtime_13_entries.c
	$(call sim_compile,-DSIM_STATIC -O1 -g0)

$(SIM_GENERATED)/version_%.o: tests/sim/cupti/version.c | $(SIM_GENERATED)/stamp
	$(call sim_compile,-DSIM_CUPTI_MAJOR=$(basename $*))

# A library's symbols have its name as their version. Those of later releases stay inside.
SIM_HIDDEN_libcudart.so.12 := __cudaGetKernel __cudaLaunchKernel __cudaLaunchKernel_ptsz
SIM_HIDDEN_libcupti.so.12 := cuptiSubscribe_v2 cuptiActivityEnableCudaEventDeviceTimestamps
SIM_HIDDEN_libcupti.so.11.8 := $(SIM_HIDDEN_libcupti.so.12) cuptiActivityEnableRuntimeApi \
	cuptiActivityEnableDriverApi
$(SIM_GENERATED)/%.map: tests/sim/build.mk | $(SIM_GENERATED)/stamp
	echo '$* { global: cu*; __cuda*; local: $(addsuffix ;,$(SIM_HIDDEN_$*)) *; };' >$@

$(SIM_DIR)/loader.so: $(call sim_objects,loader) $(BUILD)/obj/sim/shared/common/common.o
	$(sim_link)

$(SIM_DRIVER): $(call sim_objects,driver common) $(SIM_GENERATED)/driver_entries.o
	$(sim_link) -Wl,-z,nodelete
	ln -sf $(@F) $(@D)/libcuda.so

SIM_NVML := $(SIM_DIR)/libnvidia-ml.so.1
$(SIM_NVML): $(call sim_objects,nvml) $(BUILD)/obj/sim/shared/common/common.o
	$(sim_link)

$(SIM_RUNTIMES): $(SIM_DIR)/libcudart.so.%: $(call sim_objects,runtime common) \
		$(SIM_GENERATED)/runtime_%_entries.o $(SIM_GENERATED)/libcudart.so.%.map
	$(sim_link)

$(SIM_CUPTIS): $(SIM_DIR)/libcupti.so.%: $(filter-out %/version.o,$(call sim_objects,cupti common)) \
		$(SIM_GENERATED)/callback_names.o $(SIM_GENERATED)/version_%.o \
		$(SIM_GENERATED)/libcupti.so.%.map
	$(sim_link)

$(SIM_STATIC_RUNTIME): $(subst /sim/shared/,/sim/static/,$(call sim_objects,runtime common)) \
		$(SIM_GENERATED)/static_entries.o tests/sim/hide_names.py
	@$(call say,AR,$@)
	$(LD) -r $(filter %.o,$^) -o $(SIM_GENERATED)/cudart_static.o
	nm --defined-only $(SIM_GENERATED)/cudart_static.o | $(PYTHON) tests/sim/hide_names.py \
		>$(SIM_GENERATED)/renames
	objcopy --redefine-syms=$(SIM_GENERATED)/renames $(SIM_GENERATED)/cudart_static.o
	rm -f $@
	$(AR) rcs $@ $(SIM_GENERATED)/cudart_static.o

# For the suites that run PyTorch.
TORCH_VENV := .deps/torch
TORCH_INTERPRETER = $(or $(TORCH_PYTHON),$(abspath $(TORCH_VENV))/bin/python)
TORCH_ON_GPU = $(and $(filter-out file,$(origin DEVICE)),$(filter gpu,$(DEVICE)))

# Links the stand-ins for the cuBLAS and cuDNN of the interpreter $(1), in the folder $(2).
SIM_LIBRARY_OBJECTS := $(call sim_objects,libraries common)
sim_link_libraries = $(1) tests/sim/libraries/link.py $(2) \
	$(CC) -shared -fPIC -pthread $(LDFLAGS) $(SIM_STRIP) $(SIM_LIBRARY_OBJECTS)

# What the simulator's own tests run.
SIM_PROGRAMS := $(BUILD)/tests/sim
SIM_PROBE_OBJECT := $(BUILD)/obj/sim/probe.o
SIM_NVCC = $(NVCC) -Wno-deprecated-gpu-targets
TEST_BUILDS += sim-test-builds

.PHONY: sim-test-builds sim-under-tsan
sim-test-builds: $(SIM_TARGETS) sim-under-tsan \
	$(addprefix $(SIM_PROGRAMS)/,probe probe-static probe-tsan client.so)

$(SIM_PROBE_OBJECT): tests/sim/programs/probe.cu
	@mkdir -p $(@D) $(SIM_PROGRAMS)
	@$(call say,NVCC,$@)
	$(SIM_NVCC) -c $< -o $@

# An RPATH, which LD_LIBRARY_PATH cannot override.
$(SIM_PROGRAMS)/probe $(SIM_PROGRAMS)/probe-tsan: $(SIM_PROBE_OBJECT)
	$(SIM_NVCC) --no-device-link -cudart shared $(if $(filter %-tsan,$@),-Xcompiler -fsanitize=thread) \
		-Xlinker --disable-new-dtags,-rpath,$(CUDA_HOME)/lib64 $< -o $@

$(SIM_PROGRAMS)/probe-static: $(SIM_PROBE_OBJECT) $(SIM_STATIC_RUNTIME)
	$(SIM_NVCC) --no-device-link -cudart none $< $(SIM_STATIC_LDLIBS) -o $@

$(SIM_PROGRAMS)/client.so: $(BUILD)/obj/sim/shared/programs/client.o
	@mkdir -p $(@D)
	$(CC) -shared -pthread $(LDFLAGS) $< -ldl -o $@

# For TRACECP_TEST_BUILD=$(BUILD)/sim-tsan. An audit module cannot be instrumented.
sim-under-tsan: $(SIM_DIR)/loader.so
	$(MAKE) BUILD=$(BUILD)/sim-tsan CFLAGS='-O1 -g1 -fsanitize=thread' SIM_STRIP= \
		$(addprefix $(BUILD)/sim-tsan/sim/,libcuda.so.1 libcudart.so.13 libcupti.so.13)
	cp -p $< $(BUILD)/sim-tsan/sim/

-include tests/sim/nccl/build.mk
