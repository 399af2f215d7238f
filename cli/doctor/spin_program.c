#include "cli/doctor/spin_program.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "cli/commands.h"
#include "cli/doctor/driver.h"
#include "common/sort.h"

#define BURSTS 11
#define LAUNCHES_IN_A_BURST 200
#define GRAPH_KERNEL_NS 200000

/* An old version and target, so that every driver can compile it for every GPU.
 */
const char tc_spin_ptx[] = ".version 6.0\n"
                           ".target sm_50\n"
                           ".address_size 64\n"
                           ".visible .entry " TC_SPIN_KERNEL "(.param .u64 duration)\n"
                           "{\n"
                           "    .reg .u64 %end, %now;\n"
                           "    .reg .pred %early;\n"
                           "    ld.param.u64 %end, [duration];\n"
                           "    mov.u64 %now, %globaltimer;\n"
                           "    add.u64 %end, %end, %now;\n"
                           "again:\n"
                           "    mov.u64 %now, %globaltimer;\n"
                           "    setp.lt.u64 %early, %now, %end;\n"
                           "    @%early bra again;\n"
                           "    ret;\n"
                           "}\n";

struct program {
    struct tc_driver driver;
    struct tc_error error;
    struct CUfunc_st *kernel;
    unsigned long long flag_address;
};

static bool succeeded(struct program *program, const char *call, unsigned code)
{
    return code == 0 || tc_fail(&program->error, "%s gave %s", call,
                                tc_driver_error_name(&program->driver, code));
}
#define CALL(name, ...) succeeded(program, #name, program->driver.name(__VA_ARGS__))

static bool start(struct program *program)
{
    struct CUctx_st *context = NULL;
    struct CUmod_st *module = NULL;
    int device = 0;

    return tc_driver_open(&program->driver, &program->error) && CALL(cuInit, 0) &&
           CALL(cuDeviceGet, &device, 0) && CALL(cuDevicePrimaryCtxRetain, &context, device) &&
           CALL(cuCtxSetCurrent, context) && CALL(cuModuleLoadData, &module, tc_spin_ptx) &&
           CALL(cuModuleGetFunction, &program->kernel, module, TC_SPIN_KERNEL) &&
           CALL(cuMemAlloc_v2, &program->flag_address, sizeof(int));
}

static bool launch(struct program *program, unsigned long long ns, struct CUstream_st *stream)
{
    return CALL(cuLaunchKernel, program->kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&ns},
                NULL);
}

static bool spin(struct program *program)
{
    bool well = true;
    int flag;

    for (int round = 0; well && round < TC_SPIN_ROUNDS; round++)
        well = launch(program, TC_SPIN_NS, NULL) &&
               CALL(cuMemcpyDtoH_v2, &flag, program->flag_address, sizeof flag);
    return well;
}

static bool run_branching_graph(struct program *program, struct CUstream_st *stream)
{
    struct CUstream_st *side = NULL;
    struct CUevent_st *event = NULL;
    struct CUgraph_st *graph = NULL;
    struct CUgraphExec_st *executable = NULL;
    bool well = CALL(cuStreamCreate, &side, TC_DRIVER_NON_BLOCKING) &&
                CALL(cuEventCreate, &event, TC_DRIVER_NO_TIMING) &&
                CALL(cuStreamBeginCapture_v2, stream, 0);

    for (int fork = 0; well && fork < TC_GRAPH_FORKS; fork++)
        well = launch(program, GRAPH_KERNEL_NS, stream) && CALL(cuEventRecord, event, stream) &&
               CALL(cuStreamWaitEvent, side, event, 0) &&
               launch(program, GRAPH_KERNEL_NS / 2, stream) &&
               launch(program, GRAPH_KERNEL_NS, side) && CALL(cuEventRecord, event, side) &&
               CALL(cuStreamWaitEvent, stream, event, 0);
    return well && CALL(cuStreamEndCapture, stream, &graph) &&
           CALL(cuGraphInstantiateWithFlags, &executable, graph, 0) &&
           CALL(cuGraphLaunch, executable, stream) && CALL(cuStreamSynchronize, stream);
}

static int64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static bool time_launches(struct program *program, struct CUstream_st *stream)
{
    int64_t times_ns[BURSTS] = {0};
    bool well = true;

    for (int burst = 0; well && burst < BURSTS; burst++) {
        int64_t start_ns = now_ns();

        for (int i = 0; well && i < LAUNCHES_IN_A_BURST; i++)
            well = launch(program, 0, stream);
        times_ns[burst] = (now_ns() - start_ns) / LAUNCHES_IN_A_BURST;
        well = well && CALL(cuStreamSynchronize, stream);
    }
    printf("%" PRId64 "\n", tc_median(times_ns, BURSTS));
    return well;
}

static bool use_features(struct program *program)
{
    struct CUstream_st *stream = NULL;
    void *pinned = NULL;
    bool well = CALL(cuStreamCreate, &stream, TC_DRIVER_NON_BLOCKING) &&
                CALL(cuMemAllocHost_v2, &pinned, sizeof(int));

    for (int i = 0; well && i < TC_SYNCED_KERNELS; i++)
        well = launch(program, 0, stream) && CALL(cuStreamSynchronize, stream);
    return well && CALL(cuMemcpyDtoH_v2, pinned, program->flag_address, sizeof(int)) &&
           run_branching_graph(program, stream) && time_launches(program, stream);
}

static int call_nccl(void)
{
    enum {
        NCCL_FLOAT = 7,
        NCCL_SUM = 0
    };
    void *nccl = dlopen("libnccl.so.2", RTLD_LAZY | RTLD_LOCAL);
    int (*all_reduce)(const void *, void *, size_t, int, int, void *communicator, void *stream) =
        nccl ? dlsym(nccl, "ncclAllReduce") : NULL;

    if (!all_reduce)
        return TC_EXIT_NO_NCCL;
    all_reduce(NULL, NULL, TC_NCCL_BYTES / sizeof(float), NCCL_FLOAT, NCCL_SUM, NULL, NULL);
    return TC_EXIT_DONE;
}

int tc_spin_program(const char *name)
{
    struct program program;
    bool is_nccl = name && strcmp(name, TC_SPIN_NCCL) == 0;

    if (name && !is_nccl && strcmp(name, TC_SPIN_FEATURES) != 0)
        return tc_refuse("there is no test program named '%s'", name);
    if (!start(&program) || !(is_nccl || (name ? use_features(&program) : spin(&program))))
        return tc_refuse("%s", program.error.message);
    return is_nccl ? call_nccl() : TC_EXIT_DONE;
}
