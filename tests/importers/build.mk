# dump_trace shows what the importers read. Its twin lacks the simdjson fast lane, and must agree.
IMPORTERS_DUMP := $(BUILD)/tests/importers/dump_trace
IMPORTERS_OBJECTS := $(call objects,tests/importers/dump_trace.c cli/refuse.c $(IMPORT_SOURCES) \
	$(INPUT_LIST_SOURCES))
TEST_BUILDS += $(IMPORTERS_DUMP) $(IMPORTERS_DUMP)_plain

$(IMPORTERS_DUMP): $(IMPORT_BATCH_OBJECT)
$(IMPORTERS_DUMP) $(IMPORTERS_DUMP)_plain: $(IMPORTERS_OBJECTS) $(ANALYZER_LIB)
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(CC) $(LDFLAGS) $(filter %.o,$^) $(filter %.a,$^) $(CLI_LIBS) -o $@
