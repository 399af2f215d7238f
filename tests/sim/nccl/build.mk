# The stand-in for NCCL, which needs its header, from 2.28 on. Without one the real NCCL is loaded.
NCCL_HEADER := $(firstword $(wildcard $(CUDA_HOME)/include/nccl.h /usr/include/nccl.h))
SIM_NCCL := $(if $(and $(NCCL_HEADER),$(shell grep -ls ncclAlltoAll $(NCCL_HEADER) /dev/null)),$(SIM_DIR)/libnccl.so.2)
SIMULATOR_BUILDS += $(SIM_NCCL)
ALL += $(SIM_NCCL)

sim: $(SIM_NCCL)

$(SIM_DIR)/libnccl.so.2: $(call sim_objects,nccl common)
	$(sim_link) -lm
