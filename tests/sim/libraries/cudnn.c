/* As much of cuDNN 9 as convolutions, through its graph interface, and batch normalization need. */
#include <string.h>

#include "tests/sim/libraries/library.h"

enum {
    EXECUTION_FAILED = 5000,
    ENGINES = 2, /* so that a framework that times them has a choice */
    TYPE_INT64 = 3,
    TYPE_DESCRIPTOR = 15,
    HEURISTIC_RESULTS = 202,
    CONFIGURATION_ENGINE = 300,
    FORWARD_FILTER = 703,
    FORWARD_OUTPUT = 705,
    BACKWARD_DATA_FILTER = 709,
    BACKWARD_DATA_OUTPUT = 711,
    BACKWARD_FILTER_FILTER = 715,
    BACKWARD_FILTER_OUTPUT = 717,
    GRAPH_ENGINE_COUNT = 802,
    TENSOR_DIMENSIONS = 902,
    ENGINE_INDEX = 1301
};

/* Of any type. The size of the work passes from tensors to operations, and so on to the plan. */
struct descriptor {
    double elements, first_dimension; /* of a tensor */
    double outputs, products_per_output;
    int64_t engine;
};

static void take_from(struct descriptor *into, int attribute, const struct descriptor *from)
{
    switch (attribute) {
    case FORWARD_FILTER:
    case BACKWARD_DATA_FILTER:
    case BACKWARD_FILTER_FILTER:
        into->products_per_output = from->elements / from->first_dimension;
        break;
    case FORWARD_OUTPUT:
    case BACKWARD_DATA_OUTPUT:
    case BACKWARD_FILTER_OUTPUT:
        into->outputs = from->elements;
        break;
    default:
        if (from->outputs > 0)
            *into = *from;
    }
}

SIM_EXPORT int cudnnBackendCreateDescriptor(SIM_UNUSED int type, struct descriptor **descriptor)
{
    *descriptor = sim_allocate(sizeof **descriptor);
    return SUCCESS;
}

SIM_EXPORT int cudnnBackendSetAttribute(struct descriptor *descriptor, int attribute, int type,
                                        int64_t count, const void *values)
{
    const int64_t *numbers = values;

    if (attribute == TENSOR_DIMENSIONS) {
        descriptor->first_dimension = descriptor->elements = (double)numbers[0];
        for (int64_t i = 1; i < count; i++)
            descriptor->elements *= (double)numbers[i];
    }
    if (attribute == ENGINE_INDEX)
        descriptor->engine = numbers[0];
    for (int64_t i = 0; type == TYPE_DESCRIPTOR && i < count; i++)
        take_from(descriptor, attribute, ((struct descriptor *const *)values)[i]);
    return SUCCESS;
}

/* Other lists, of knobs and notes, are empty; other numbers, as of workspace bytes, are 0. */
SIM_EXPORT int cudnnBackendGetAttribute(const struct descriptor *descriptor, int attribute,
                                        int type, int64_t wanted, int64_t *count, void *values)
{
    int64_t found = attribute == CONFIGURATION_ENGINE || type == TYPE_INT64;

    if (attribute == HEURISTIC_RESULTS)
        found = wanted > 0 && wanted < ENGINES ? wanted : ENGINES;
    for (int64_t i = 0; values && i < found && i < wanted; i++) {
        if (type == TYPE_INT64) {
            ((int64_t *)values)[i] = attribute == GRAPH_ENGINE_COUNT ? ENGINES
                                     : attribute == ENGINE_INDEX     ? descriptor->engine
                                                                     : 0;
            continue;
        }
        struct descriptor *answer = ((struct descriptor **)values)[i];
        *answer = *descriptor;
        answer->engine += i;
    }
    if (count)
        *count = found;
    return SUCCESS;
}

SIM_EXPORT int cudnnBackendExecute(const struct handle *handle, const struct descriptor *plan)
{
    static CUkernel kernel;
    double products = plan->outputs * plan->products_per_output;
    return sim_compute(&kernel, "convolution_spin_ns", handle->stream, products) ? SUCCESS
                                                                                 : EXECUTION_FAILED;
}

static int normalize(const struct handle *handle)
{
    static CUkernel kernel;
    return sim_compute(&kernel, "batch_norm_spin_ns", handle->stream, 0) ? SUCCESS
                                                                         : EXECUTION_FAILED;
}

#define NORMALIZES(name)                             \
    SIM_EXPORT int name(const struct handle *handle) \
    {                                                \
        return normalize(handle);                    \
    }
/* The arguments are those between the operation and the answer. */
#define NEEDS_NO_SPACE(name, ...)                                                       \
    SIM_EXPORT int name(IGNORED(handle), SIM_UNUSED int mode, SIM_UNUSED int operation, \
                        __VA_ARGS__, size_t *bytes)                                     \
    {                                                                                   \
        *bytes = 0;                                                                     \
        return SUCCESS;                                                                 \
    }

// clang-format off
CREATES(cudnnCreate) CREATES(cudnnCreateTensorDescriptor)
DESTROYS(cudnnDestroy) DESTROYS(cudnnDestroyTensorDescriptor)
DESTROYS(cudnnBackendDestroyDescriptor)
SUCCEEDS(cudnnBackendFinalize) SUCCEEDS(cudnnSetTensorNdDescriptor)
SETS_STREAM(cudnnSetStream)
NORMALIZES(cudnnBatchNormalizationForwardTrainingEx) NORMALIZES(cudnnBatchNormalizationBackwardEx)
NORMALIZES(cudnnBatchNormalizationForwardInference)
NEEDS_NO_SPACE(cudnnGetBatchNormalizationTrainingExReserveSpaceSize, IGNORED(activation), IGNORED(x))
NEEDS_NO_SPACE(cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize, IGNORED(x), IGNORED(z),
               IGNORED(y), IGNORED(scale), IGNORED(activation))
NEEDS_NO_SPACE(cudnnGetBatchNormalizationBackwardExWorkspaceSize, IGNORED(x), IGNORED(y),
               IGNORED(dy), IGNORED(dz), IGNORED(dx), IGNORED(scale), IGNORED(activation))

SIM_EXPORT int cudnnGetStream(const struct handle *handle, CUstream *stream)
// clang-format on
{
    *stream = handle->stream;
    return SUCCESS;
}

/* link.py writes this. The parts are the major, the minor and the patch number. */
__attribute__((weak)) size_t cudnnGetVersion(void);

SIM_EXPORT int cudnnGetProperty(int part, int *value)
{
    int version = (int)cudnnGetVersion();
    *value = part == 0 ? version / 10000 : part == 1 ? version / 100 % 100 : version % 100;
    return SUCCESS;
}

SIM_EXPORT void cudnnGetLastErrorString(char *text, size_t size)
{
    memset(text, 0, size);
}
