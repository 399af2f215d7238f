# Tools, flags and the rules that all parts share.
BUILD ?= build
PYTHON ?= python3
CFLAGS ?= -O2 -g
MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:

# One short line for each step; V=1 shows the commands instead.
ifeq ($(V),1)
say = :
else
.SILENT:
say = printf '  %-5s %s\n' '$(1)' '$(2)'
endif

# Packages that scripts/deps.sh unpacked for a user who may not install them.
-include .deps/paths.mk
export CC PYTHON

# Warnings are errors in CI (STRICT=1) and with CI's compiler; a newer one has new warnings.
WERROR := $(if $(STRICT)$(findstring Debian 12.2.,$(shell $(CC) --version)),-Werror)
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes $(WERROR)
PROJECT_CFLAGS := -std=gnu11 -D_GNU_SOURCE -fPIC -fvisibility=hidden -pthread -Iinclude -I. $(WARNINGS)
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all

# What `make` builds, and what each other goal needs beyond that.
ALL :=
TEST_BUILDS :=
GPU_TEST_BUILDS :=
BENCH_BUILDS :=

objects = $(patsubst %.c,$(BUILD)/obj/plain/%.o,$(1))
sanitized_objects = $(patsubst %.c,$(BUILD)/obj/sanitized/%.o,$(1))

$(BUILD)/obj/plain/%.o: %.c
	@mkdir -p $(@D)
	@$(call say,CC,$<)
	$(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/sanitized/%.o: %.c
	@mkdir -p $(@D)
	@$(call say,CC,$< (sanitized))
	$(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) -O1 -g $(SANITIZERS) -MMD -MP -c $< -o $@
