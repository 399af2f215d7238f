TEST_BUILDS += $(BUILD)/bench/scale
