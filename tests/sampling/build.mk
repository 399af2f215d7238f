SAMPLING := $(BUILD)/tests/sampling

# Without optimization every frame needs a frame pointer, which a blocked thread does not tell.
SAMPLING_CAUSES := $(addprefix $(SAMPLING)/causes-,optimized unoptimized)
$(SAMPLING_CAUSES): $(SAMPLING)/causes-%: tests/sampling/causes.cc
	@mkdir -p $(@D)
	@$(call say,CXX,$@)
	$(CXX) $(STACKS_FLAGS_$*) $(STACKS_CUDA) -Wl,--build-id $< $(STACKS_RUNTIME) -o $@

$(SAMPLING)/confine: $(call objects,tests/sampling/confine.c)
	@mkdir -p $(@D)
	@$(call say,LINK,$@)
	$(CC) $(LDFLAGS) $^ -o $@

SAMPLING_BUILDS := $(SAMPLING_CAUSES) $(SAMPLING)/confine
TEST_BUILDS += $(SAMPLING_BUILDS)
