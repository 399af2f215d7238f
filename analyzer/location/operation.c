#include "analyzer/location/operation.h"

#include <stdio.h>

#include "analyzer/location/array_libraries.h"
#include "analyzer/location/text.h"
#include "common/array.h"

#define ATEN_PREFIX "at::_ops::"
#define NAME_SIZE 160

enum sign {
    PRINTING = 1 << 0,
    NONZERO = 1 << 1,
    SUBSCRIPT = 1 << 2,
    CPU = 1 << 3,
    CUDA = 1 << 4,
    TO_LIST = 1 << 5,
    NEW_TENSOR = 1 << 6
};

static const struct {
    const char *function;
    enum sign sign;
} telling_functions[] = {
    {"at::_ops::nonzero::", NONZERO},
    {"torch::autograd::THPVariable_getitem", SUBSCRIPT},
    {"torch::autograd::THPVariable_setitem", SUBSCRIPT},
    {"torch::autograd::THPVariable_cpu", CPU},
    {"torch::autograd::THPVariable_cuda", CUDA},
    {"torch::utils::tensor_to_list", TO_LIST},
    {"torch::utils::tensor_ctor", NEW_TENSOR},
};

/*
 * Operations that people know by another name than ATen's. Each needs its sign or, since a
 * stripped PyTorch hides most of those, its words on the Python line. The first match decides.
 */
static const struct {
    const char *aten;
    unsigned sign;
    const char *words, *name;
} idioms[] = {
    {"is_nonzero", 0, NULL, "bool(tensor)"},
    {"index", NONZERO, NULL, "boolean indexing"},
    {"index_put_", NONZERO, NULL, "boolean indexing"},
    {"_index_put_impl_", NONZERO, NULL, "boolean indexing"},
    {"to", SUBSCRIPT, NULL, "indexing by a list"},
    {"item", SUBSCRIPT, NULL, "indexing by a tensor"},
    {"to", TO_LIST, NULL, "Tensor.tolist"},
    {"to", NEW_TENSOR, NULL, "torch.tensor"},
    {"to", CPU, NULL, "Tensor.cpu"},
    {"to", CUDA, NULL, "Tensor.cuda"},
    {"to", CPU, ".cpu(", "Tensor.cpu"},
    {"to", CUDA, ".cuda(", "Tensor.cuda"},
};

/* ATen joins an operator and its overload with "_". Overloads that start with a capital aside: */
static const char *const overloads[] = {
    "_dtype_layout", "_dtype", "_device", "_other",   "_self_int",   "_self",         "_dim",
    "_out",          "_int",   "_names",  "_default", "_start_step", "_memory_format"};

static bool is_of_torch_cuda(const char *file)
{
    return tc_ends_with(file, "torch/cuda/__init__.py") ||
           tc_ends_with(file, "torch/cuda/memory.py");
}

void tc_operation_observe(struct tc_operation_clues *clues, const struct tc_frame_view *frame,
                          enum tc_owner owner)
{
    if (owner == TC_OWNER_PACKAGE && tc_is_of_array_library(frame) && tc_array_operation(frame))
        clues->array = tc_array_operation(frame);
    if (frame->is_python) {
        if (!clues->reached_python)
            clues->source = frame->source;
        clues->reached_python = true;
        if (owner == TC_OWNER_PYTORCH && tc_ends_with(frame->file, "/_tensor_str.py"))
            clues->signs |= PRINTING;
        if (owner == TC_OWNER_PYTORCH)
            clues->torch_cuda = is_of_torch_cuda(frame->file) ? frame->function : NULL;
        return;
    }
    if (tc_starts_with(frame->function, ATEN_PREFIX) && tc_contains(frame->function, "::call"))
        clues->aten = frame->function + strlen(ATEN_PREFIX);
    if (owner == TC_OWNER_CUDA_LIBRARY && frame->function)
        clues->library = frame->function;
    for (size_t i = 0; i < TC_LENGTH(telling_functions); i++)
        if (tc_starts_with(frame->function, telling_functions[i].function))
            clues->signs |= telling_functions[i].sign;
}

static void cut_end(char *name, const char *end)
{
    if (tc_ends_with(name, end) && strlen(name) > strlen(end))
        name[strlen(name) - strlen(end)] = '\0';
}

static void cut_overload(char *name)
{
    for (char *at = name; *at; at++)
        if (at > name && at[0] == '_' && at[1] >= 'A' && at[1] <= 'Z') {
            *at = '\0';
            break;
        }
    for (size_t i = 0; i < TC_LENGTH(overloads); i++)
        cut_end(name, overloads[i]);
}

static struct tc_name name_of(const char *text)
{
    return tc_cut(text, sizeof(struct tc_name) - 1);
}

static struct tc_name aten_name(const struct tc_operation_clues *clues)
{
    char name[NAME_SIZE];
    char *aten = name + strlen("aten::");

    (void)snprintf(name, sizeof name, "aten::%.*s", (int)strcspn(clues->aten, ":"), clues->aten);
    cut_overload(aten);
    for (size_t i = 0; i < TC_LENGTH(idioms); i++) {
        bool signed_for = (clues->signs & idioms[i].sign) == idioms[i].sign;
        bool written = idioms[i].words && tc_contains(clues->source, idioms[i].words) &&
                       !tc_contains(clues->source, ".to(");

        if (strcmp(aten, idioms[i].aten) == 0 && (signed_for || written))
            return name_of(idioms[i].name);
    }
    return name_of(name);
}

/* Thrust and CUB put their version in a namespace: thrust::THRUST_300001_SM_750_NS::reduce. */
static const char *skip_version_namespace(const char *at)
{
    size_t length = strspn(at, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    bool is_version =
        tc_starts_with(at, "THRUST_") || tc_starts_with(at, "CUB_") || tc_starts_with(at, "_V_");

    return is_version && tc_starts_with(at + length, "::") ? at + length + 2 : at;
}

static struct tc_name library_name(const char *function)
{
    char name[NAME_SIZE];
    size_t length = 0;
    int depth = 0;

    for (const char *at = function; *at && length < sizeof name - 1;) {
        char letter = *at++;

        name[length] = '\0';
        if (letter == '<' && (depth > 0 || !tc_ends_with(name, "operator")))
            depth++;
        else if (letter == '>' && depth > 0)
            depth--;
        else if (depth == 0)
            name[length++] = letter;
        if (letter == ':')
            at = skip_version_namespace(at);
    }
    name[length] = '\0';
    cut_end(name, "_v2");
    return name_of(name);
}

struct tc_name tc_operation_name(const struct tc_operation_clues *clues)
{
    if (clues->signs & PRINTING)
        return name_of("print(tensor)");
    if (clues->aten)
        return aten_name(clues);
    if (clues->torch_cuda) {
        char name[NAME_SIZE];

        (void)snprintf(name, sizeof name, "torch.cuda.%s", clues->torch_cuda);
        return name_of(name);
    }
    const char *array = clues->array ? clues->array : tc_array_operation_written(clues->source);

    if (array)
        return name_of(array);
    return clues->library ? library_name(clues->library) : name_of("");
}
