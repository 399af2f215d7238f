# The analyzer, with the common library that it, the preloaded object and the command all use.
ANALYZER_SOURCES := $(wildcard analyzer/*.c analyzer/*/*.c common/*.c common/*/*.c)
ANALYZER_LIB := $(BUILD)/obj/plain/libanalyzer.a
SANITIZED_ANALYZER_LIB := $(BUILD)/obj/sanitized/libanalyzer.a

$(ANALYZER_LIB): $(call objects,$(ANALYZER_SOURCES))
$(SANITIZED_ANALYZER_LIB): $(call sanitized_objects,$(ANALYZER_SOURCES))
$(ANALYZER_LIB) $(SANITIZED_ANALYZER_LIB):
	@mkdir -p $(@D)
	rm -f $@
	$(AR) qcs $@ $^
