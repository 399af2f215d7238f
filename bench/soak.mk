BENCH_BUILDS += $(BUILD)/tests/programs/server
