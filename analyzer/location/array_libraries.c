#include "analyzer/location/array_libraries.h"

#include <stdlib.h>

#include "analyzer/location/text.h"
#include "common/array.h"

#define CYTHON_WRAPPER "__pyx_pw_"

static const char *const folders[] = {"cupy/", "cupy_backends/", "cupyx/",       "numba/cuda/",
                                      "jax/",  "jaxlib/",        "jax_plugins/", "numba_cuda/"};

static const struct {
    const char *function, *name;
} idioms[] = {
    {"__float__", "float(array)"},
    {"__int__", "int(array)"},
    {"__index__", "int(array)"},
    {"__bool__", "bool(array)"},
    {"__nonzero__", "bool(array)"},
    {"__format__", "print(array)"},
    {"__repr__", "print(array)"},
    {"__str__", "print(array)"},
    {"__array__", "numpy.asarray"},
    {"__getitem__", "array[index]"},
    {"__setitem__", "array[index] = value"},
    {"_item", "item"},
    {"wrapper", NULL},
    {"cache_miss", NULL},
    {"reraise_with_filtered_traceback", NULL},
};

bool tc_is_of_array_library(const struct tc_frame_view *frame)
{
    const char *path = tc_import_path(frame->is_python ? frame->file : frame->module);

    for (size_t i = 0; i < TC_LENGTH(folders); i++)
        if (tc_starts_with(path, folders[i]))
            return true;
    return false;
}

/* Each scope of __pyx_pw_4cupy_5_core_4core_13_ndarray_base_223get has its length before it. */
static const char *method_of_cython_wrapper(const char *function)
{
    if (!tc_starts_with(function, CYTHON_WRAPPER))
        return NULL;
    for (const char *at = function + strlen(CYTHON_WRAPPER);;) {
        char *name;
        size_t length = strtoul(at, &name, 10);

        if (name == at || length + 1 >= strlen(name) || name[length] != '_' ||
            !strchr("0123456789", name[length + 1]))
            return name;
        at = name + length + 1;
    }
}

const char *tc_array_operation(const struct tc_frame_view *frame)
{
    const char *function =
        frame->is_python ? frame->function : method_of_cython_wrapper(frame->function);

    if (!function)
        return NULL;
    if (strcmp(function, "__call__") == 0 && tc_ends_with(frame->file, "cuda/dispatcher.py"))
        return "Numba kernel call";
    for (size_t i = 0; i < TC_LENGTH(idioms); i++)
        if (strcmp(function, idioms[i].function) == 0)
            return idioms[i].name;
    return *function == '_' || *function == '<' ? NULL : function;
}

bool tc_awaits_array(const char *operation)
{
    static const char *const names[] = {"item", "tolist", "numpy.asarray", "device_get",
                                        "block_until_ready"};

    for (size_t i = 0; i < TC_LENGTH(names); i++)
        if (strcmp(operation, names[i]) == 0)
            return true;
    return tc_ends_with(operation, "(array)");
}

const char *tc_array_operation_written(const char *source)
{
    return tc_contains(source, ".block_until_ready(") ? "block_until_ready" : NULL;
}
