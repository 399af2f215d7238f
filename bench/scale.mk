BENCH_BUILDS += $(BUILD)/bench/scale

$(BUILD)/bench/scale: bench/scale.cu
	@mkdir -p $(@D)
	@$(call say,NVCC,$<)
	$(NVCC) -g -O2 -cudart shared -Xlinker -rpath=$(CUDA_HOME)/lib64 $< -o $@
