# The goals that people type. Those that fetch packages build in a second make, which sees them.
.PHONY: all help clean deps demo test test-gpu product test-builds gpu-test-builds

# Every core, unless the caller chose.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

all: product $(if $(HAVE_CUDA),example-packages) $(ALL)
	scripts/deps.sh check stacks || echo "tracecp: without them, reports name no source lines" >&2
ifeq ($(HAVE_CUDA),)
	echo "Built $(BUILD)/libtracecp.so and $(BUILD)/tracecp."; echo "$$CUDA_ADVICE"
endif

.PHONY: example-packages
example-packages:
	scripts/deps.sh check examples python

product: $(BUILD)/libtracecp.so $(BUILD)/tracecp
test-builds: $(ALL) $(TEST_BUILDS)

define HELP
make               the library, the command, the examples and the simulator
make deps          get the packages that those need
make toolkit       get nvcc and CUPTI from NVIDIA's wheels; demo and test do, if there is no toolkit
make demo          trace an example and print its report
make test          lint and test; TESTS="unit cli" picks areas or files
make test-gpu      the known-answer suite on a GPU; DEVICE=sim rehearses it
make test-torch    real PyTorch on the simulator
make test-frameworks  Numba, JAX, Triton, Lightning, cuDNN and CuPy on the simulator
make test-pythons  Python stacks on each CPython version, from conda-forge
make test-sampling the tests that look for harm, with ten times as many host samples
make test-install  install in each way, and trace with the result
make fuzz          fuzz the readers; FUZZ=NAME picks one, FUZZ_SECONDS limits it
make bench         the benchmarks; BENCH=NAME picks one
make lint, format  check or rewrite the sources; FILES=... limits them
make install       PREFIX=/usr/local, DESTDIR, BUNDLE=1; make uninstall undoes it
make dist          the source archive and a wheel for this system, in dist/
make wheels        manylinux_2_28 wheels for x86-64 and aarch64; make test-wheels tries them
V=1 shows the commands.
endef

help: export HELP := $(HELP)
help:
	@echo "$$HELP"

clean:
	rm -rf $(BUILD) dist

# Follows a fetch that only CI cannot do without.
OPTIONAL = $(if $(STRICT),false,echo "tracecp: going on without that" >&2)

# Gets the product's packages and those of the given groups.
# Unpacked libraries have to be bundled beside the product, which takes Python and patchelf.
define fetch
scripts/deps.sh fetch command archives stacks $(1)
scripts/deps.sh fetch speed || $(OPTIONAL)
[ ! -d .deps/root ] || scripts/deps.sh fetch python bundle
endef

deps:
	$(call fetch,$(if $(HAVE_CUDA),examples python))

DEMO_PROGRAM = $(BUILD)/examples/readback
demo: need-cuda
	$(call fetch,examples python)
	$(MAKE) $(PARALLEL) product $(DEMO_PROGRAM) $(SIMULATOR_BUILDS)
	rm -rf $(BUILD)/demo
	if scripts/has-gpu.sh; then \
		echo "Tracing '$(DEMO_PROGRAM) bad' on the GPU."; launcher=; \
	else \
		echo "No GPU here: tracing '$(DEMO_PROGRAM) bad' on the simulator."; launcher=tests/sim/run; \
	fi; \
	TRACECP_TEST_BUILD=$(BUILD) TRACECP_OUTPUT=$(BUILD)/demo \
		LD_PRELOAD=$(BUILD)/libtracecp.so $$launcher $(DEMO_PROGRAM) bad

RUN_TESTS = TRACECP_TEST_BUILD=$(BUILD) $(PYTHON) tests/run.py
run-tests:
	$(RUN_TESTS) $(or $(TESTS),$(addprefix --without ,$(SEPARATE_TEST_AREAS)))

test: need-cuda
	$(call fetch,examples python tests)
	scripts/deps.sh fetch pip || $(OPTIONAL)
ifeq ($(TESTS),)
	scripts/deps.sh fetch lint || $(OPTIONAL)
	scripts/deps.sh install page node || $(OPTIONAL)
	scripts/deps.sh install browser || $(OPTIONAL)
	scripts/deps.sh install mpi musl shells || $(OPTIONAL)
endif
	$(MAKE) $(PARALLEL) test-builds
	$(MAKE) lint-and-test

# The tests run even if lint fails, so that one run shows everything.
.PHONY: lint-and-test run-tests
lint-and-test:
	lint=0; $(if $(TESTS),,$(MAKE) lint LINT_OPTIONS=$(if $(STRICT),,--tolerant) || lint=1;) \
	$(MAKE) run-tests && \
	{ [ $$lint = 0 ] || { echo "The tests passed, but lint failed: see above." >&2; false; }; }

# Fetches nothing: machines with GPUs are often cut off from the network.
SUITE_DEVICE := $(or $(DEVICE),gpu)
SUITE_COMMAND = $(if $(shell scripts/deps.sh check command 2>&1),tracecp-bare,tracecp)
SUITE := known_answer signals torch frameworks tests/cli/test_run_job.py tests/cli/test_doctor_device.py \
	tests/stacks/test_python.py $(wildcard tests/distributed/test_live.py)
gpu-test-builds: $(BUILD)/libtracecp.so $(GPU_TEST_BUILDS) \
	$(addprefix $(STACKS)/,dump_stacks site-packages/device.so) \
	$(if $(filter sim,$(SUITE_DEVICE)),$(SIMULATOR_BUILDS) $(SIM_TEST_BUILDS))

test-gpu: need-cuda
	$(if $(filter gpu sim,$(SUITE_DEVICE)),,$(error DEVICE is '$(SUITE_DEVICE)', and must be gpu or sim))
	[ $(SUITE_DEVICE) = sim ] || scripts/has-gpu.sh || { echo "tracecp: no NVIDIA GPU here;" \
		"'make test-gpu DEVICE=sim' runs the same suite on the simulator" >&2; exit 1; }
	$(MAKE) $(PARALLEL) gpu-test-builds $(BUILD)/$(SUITE_COMMAND)
	echo "The known-answer suite, on the $(if $(filter sim,$(SUITE_DEVICE)),simulator,GPU):"
	export TRACECP_TEST_DEVICE=$(SUITE_DEVICE) TRACECP_TEST_COMMAND=$(SUITE_COMMAND); suite=0; \
	$(RUN_TESTS) --jobs 1 $(SUITE) || suite=1; \
	TRACECP_TEST_BUILD=$(BUILD) $(PYTHON) -m tests.gpu.survey $(BUILD)/tracecp-gpu.tar.gz && [ $$suite = 0 ]
