BENCH_BUILDS += $(BUILD)/tests/importers/dump_trace $(BUILD)/tests/importers/dump_trace_plain
