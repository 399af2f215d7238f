BENCH_BUILDS += $(PROGRAMS)/scenarios $(SAMPLING_CAUSES) $(addprefix $(SAMPLING)/,confine site-packages/slow_to_load.so) \
	$(addprefix $(STACKS)/,dump_stacks site-packages/device.so)
