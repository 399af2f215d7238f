# The CUDA Toolkit is for the examples, the simulator and the tests. The product needs none.
FETCHED_TOOLKIT := .deps/toolkit
SYSTEM_TOOLKIT ?= /usr/local/cuda
NVCC_ON_PATH := $(realpath $(shell command -v $(or $(NVCC),nvcc)))
TOOLKITS := $(CUDA_HOME) $(CUDA_PATH) $(NVCC_ON_PATH:%/bin/nvcc=%) $(SYSTEM_TOOLKIT)
# An image with only CUDA's runtime sets CUDA_HOME too, and nvcc on PATH may be a mere script.
is_toolkit = $(and $(realpath $(1)/bin/nvcc),$(realpath $(1)/include/cuda_runtime_api.h),$(1))
OWN_TOOLKIT := $(firstword $(foreach folder,$(TOOLKITS),$(call is_toolkit,$(folder))))
CUDA_HOME := $(or $(OWN_TOOLKIT),$(abspath $(FETCHED_TOOLKIT)))
NVCC ?= $(CUDA_HOME)/bin/nvcc
HAVE_CUDA := $(shell command -v $(NVCC))
export CUDA_HOME

# Where there is none, these goals get one. Make does so first, to have this file, and starts anew.
GOALS_THAT_FETCH := $(filter-out test-gpu,$(filter demo test test-% bench fuzz,$(MAKECMDGOALS)))
ifeq ($(NVCC),$(abspath $(FETCHED_TOOLKIT))/bin/nvcc)
ifneq ($(GOALS_THAT_FETCH),)
include $(FETCHED_TOOLKIT)/fetched.mk
endif
endif

# pip may have to be unpacked first, which only another make sees.
$(FETCHED_TOOLKIT)/fetched.mk: scripts/toolkit-requirements.txt
	scripts/deps.sh fetch python pip
	$(MAKE) toolkit

.PHONY: toolkit
toolkit:
	scripts/fetch-toolkit.sh $(FETCHED_TOOLKIT) || { echo "$$CUDA_ADVICE" >&2; exit 1; }
	touch $(FETCHED_TOOLKIT)/fetched.mk

define CUDA_ADVICE
The examples, the simulator and the tests need the CUDA Toolkit, and nvcc was not found.
They need no GPU and no driver. 'make toolkit' gets it from NVIDIA's wheels, with pip. Or install
NVIDIA's cuda-toolkit package, which includes CUPTI, then put nvcc on PATH or set CUDA_HOME.
endef
export CUDA_ADVICE

.PHONY: need-cuda
need-cuda:
ifeq ($(HAVE_CUDA),)
	echo "$$CUDA_ADVICE" >&2; exit 1
endif
