BUILD ?= build
NVCC ?= nvcc
CUDA_HOME ?= /usr/local/cuda
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Werror
PROJECT_CFLAGS := -std=gnu11 -D_GNU_SOURCE -fPIC -fvisibility=hidden -pthread -Iinclude -I. $(WARNINGS)
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all

# What `make` builds, and what the tests need beyond that.
ALL :=
TEST_BUILDS :=

objects = $(patsubst %.c,$(BUILD)/obj/plain/%.o,$(1))
sanitized_objects = $(patsubst %.c,$(BUILD)/obj/sanitized/%.o,$(1))

$(BUILD)/obj/plain/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/sanitized/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) -O1 -g $(SANITIZERS) -MMD -MP -c $< -o $@
