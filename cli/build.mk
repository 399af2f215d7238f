# Parts of the command add to these from their own build.mk.
CLI_SOURCES := $(filter-out cli/main.c,$(wildcard cli/*.c cli/*/*.c inputs/*.c))
CLI_OBJECTS :=
CLI_LIBS := -pthread -ldl -lm
include inputs/build.mk $(wildcard cli/*/build.mk)

CLI_OBJECTS += $(call objects,$(CLI_SOURCES))
ALL += $(BUILD)/tracecp

# A package's name is more use than the compiler's complaint about its header.
CLI_LIBRARY_USERS := $(IMPORT_SOURCES) $(wildcard cli/eventlist/*.c cli/html/*.c)
$(call objects,$(CLI_LIBRARY_USERS)): | $(BUILD)/obj/command-packages
$(BUILD)/obj/command-packages: scripts/packages.txt
	scripts/deps.sh check compiler command
	@mkdir -p $(@D)
	touch $@

# Bundled libraries are found by this path, and never by a variable that a traced program inherits.
CLI_RUNPATH := -Wl,--enable-new-dtags,-rpath,'$$ORIGIN/../lib/tracecp:$$ORIGIN/deps'
$(BUILD)/obj/tracecp: $(call objects,cli/main.c) $(CLI_OBJECTS) $(ANALYZER_LIB)
	@$(call say,LINK,$(BUILD)/tracecp)
	$(CC) $(LDFLAGS) $^ $(CLI_LIBS) $(CLI_RUNPATH) -o $@

# A copy, since bundling edits the command, and `make install` starts from the original.
$(BUILD)/tracecp: $(BUILD)/obj/tracecp
	install $< $@
ifneq ($(wildcard .deps/root),)
	scripts/deps.sh check python bundle
	$(PYTHON) scripts/bundle.py $@ $(BUILD)/deps
endif
