SAMPLING := $(BUILD)/tests/sampling

# Without optimization every frame needs a frame pointer, which a blocked thread does not tell.
SAMPLING_CAUSES := $(addprefix $(SAMPLING)/causes-,optimized unoptimized)
$(SAMPLING_CAUSES): $(SAMPLING)/causes-%: tests/sampling/causes.cc
	@mkdir -p $(@D)
	@$(call say,CXX,$@)
	$(CXX) $(STACKS_FLAGS_$*) $(STACKS_CUDA) -Wl,--build-id $< $(STACKS_RUNTIME) -o $@

$(BUILD)/obj/plain/tests/sampling/%.o: PROJECT_CFLAGS += -g $(STACKS_CUDA)

SAMPLING_LINKED := $(addprefix $(SAMPLING)/,confine plugin.so sensitive sensitive-tsan launches \
	unwinding)
$(SAMPLING)/confine: $(call objects,tests/sampling/confine.c)
$(SAMPLING)/plugin.so: $(call objects,tests/sampling/plugin.c)
$(SAMPLING)/plugin.so: SAMPLING_LIBS = -shared
$(SAMPLING)/unwinding: $(call objects,tests/sampling/unwinding.c preload/stack/cfi.c \
	preload/stack/other_stack.c)
$(SAMPLING)/launches: $(call objects,tests/sampling/launches.c)
$(SAMPLING)/sensitive $(SAMPLING)/sensitive-tsan: $(call objects,tests/sampling/sensitive.c)
$(SAMPLING)/sensitive $(SAMPLING)/launches: SAMPLING_LIBS = $(STACKS_RUNTIME)
$(SAMPLING)/sensitive-tsan: $(call objects,tests/capture/programs/for_tsan.c)
$(SAMPLING)/sensitive-tsan: SAMPLING_LIBS = $(STACKS_RUNTIME) -rdynamic -fsanitize=thread
$(SAMPLING_LINKED):
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(CC) $(LDFLAGS) -Wl,--build-id $^ $(SAMPLING_LIBS) -ldl -o $@

SAMPLING_BUILDS := $(SAMPLING_CAUSES) $(SAMPLING_LINKED)
TEST_BUILDS += $(SAMPLING_BUILDS)
