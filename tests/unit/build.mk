# Each tests/unit/test_NAME.c is one cmocka program, under the address and undefined-behaviour
# sanitizers. The other C files here are shared by all of them.
UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
UNIT_SUPPORT := $(filter-out $(UNIT_SOURCES),$(wildcard tests/unit/*.c))
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/unit/%,$(UNIT_SOURCES))
TEST_BUILDS += $(UNIT_TESTS)

.SECONDARY: $(call sanitized_objects,$(UNIT_SOURCES) $(UNIT_SUPPORT))
$(BUILD)/tests/unit/%: $(BUILD)/obj/sanitized/tests/unit/%.o \
		$(call sanitized_objects,$(UNIT_SUPPORT)) $(SANITIZED_ANALYZER_LIB)
	@mkdir -p $(@D)
	$(CC) $(SANITIZERS) $(LDFLAGS) $(filter %.o,$^) $(filter %.a,$^) -lcmocka -pthread -ldl -o $@
