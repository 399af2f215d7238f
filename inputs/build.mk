# These need no library, so a command that reads only recordings has them too.
INPUT_LIST_SOURCES := inputs/catalog.c inputs/runs.c
IMPORT_SOURCES := $(filter-out inputs/job.c $(INPUT_LIST_SOURCES),$(wildcard inputs/*.c))
IMPORT_LIBS := -lyajl -lisal -lsqlite3

# simdjson makes PyTorch traces load several times faster, and is used where it is found.
# SIMDJSON=no builds without it, and so without C++.
ifndef SIMDJSON
SIMDJSON := $(shell printf '\043if !__has_include(<simdjson.h>)\n\043error\n\043endif\n' | \
	$(CXX) $(CPPFLAGS) -std=c++17 -E -x c++ - >/dev/null 2>&1 && echo yes || echo no)
endif
IMPORT_CXXFLAGS := -std=c++17 -DNDEBUG -fPIC -fvisibility=hidden -Iinclude -I. \
	$(filter-out -Wstrict-prototypes,$(WARNINGS))

ifeq ($(SIMDJSON),yes)
IMPORT_BATCH_OBJECT := $(BUILD)/obj/plain/inputs/kineto_batch.o
IMPORT_LIBS += -lsimdjson -lstdc++
$(IMPORT_BATCH_OBJECT): inputs/kineto_batch.cc
	@mkdir -p $(@D)
	@$(call say,CXX,$@)
	$(CXX) $(IMPORT_CXXFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@
endif

CLI_OBJECTS += $(IMPORT_BATCH_OBJECT)
CLI_LIBS += $(IMPORT_LIBS)
