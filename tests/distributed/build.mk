# Jobs on NCCL. Their tests skip where its header, or MPI, is not installed.
DISTRIBUTED := $(BUILD)/tests/distributed
DISTRIBUTED_OBJECTS := $(call objects,$(addprefix tests/distributed/programs/,main.c one_thread.c \
	train.c values.c)) \
	$(BUILD)/obj/cuda/tests/programs/kernels.o
MPI_CFLAGS := $(patsubst -I%,-isystem %,$(shell mpicc --showme:compile 2>/dev/null))
DISTRIBUTED_BUILDS := $(if $(NCCL_HEADER),$(DISTRIBUTED)/ranks $(if $(MPI_CFLAGS),$(DISTRIBUTED)/mpi_ranks))
TEST_BUILDS += $(DISTRIBUTED_BUILDS)
GPU_TEST_BUILDS += $(DISTRIBUTED_BUILDS)
LINT_CFLAGS += $(MPI_CFLAGS)

$(BUILD)/obj/plain/tests/distributed/%.o: PROJECT_CFLAGS += -g -isystem $(CUDA_HOME)/include $(MPI_CFLAGS)

$(DISTRIBUTED)/ranks: $(call objects,tests/distributed/programs/by_environment.c)
$(DISTRIBUTED)/mpi_ranks: $(call objects,tests/distributed/programs/by_mpi.c)
$(DISTRIBUTED)/mpi_ranks: MPI_LIBS = $(filter -L% -l%,$(shell mpicc --showme:link))
$(DISTRIBUTED)/ranks $(DISTRIBUTED)/mpi_ranks: $(DISTRIBUTED_OBJECTS)
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(EXAMPLE_LINK_SHARED) $^ -lnccl $(MPI_LIBS) -ldl -o $@
