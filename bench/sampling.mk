BENCH_BUILDS += $(SAMPLING_CAUSES) $(SAMPLING)/confine $(addprefix $(STACKS)/,dump_stacks site-packages/device.so)
