#include "analyzer/location/author.h"

#include "analyzer/location/text.h"
#include "common/array.h"

/* PyTorch's Python that only passes on what its caller asked for, as print(t) or model.cpu(). */
static const char *const pytorch_wrappers[] = {
    "torch/_jit_internal.py",     "torch/_ops.py",
    "torch/_tensor.py",           "torch/_tensor_str.py",
    "torch/accelerator/",         "torch/cuda/__init__.py",
    "torch/cuda/memory.py",       "torch/cuda/streams.py",
    "torch/functional.py",        "torch/nn/functional.py",
    "torch/nn/modules/module.py", "torch/overrides.py",
    "torch/utils/_device.py"};

static bool writes_calls(const struct tc_frame_view *frame, enum tc_owner owner)
{
    if (owner == TC_OWNER_PYTORCH) {
        for (size_t i = 0; i < TC_LENGTH(pytorch_wrappers); i++)
            if (tc_path_has(frame->file, pytorch_wrappers[i]))
                return false;
        return frame->is_python && frame->file;
    }
    /* The code of `python -c` is the user's. */
    return owner == TC_OWNER_CUDA_LIBRARY ||
           (owner == TC_OWNER_PACKAGE && !tc_starts_with(frame->file, "<string>"));
}

/* Its own frames stay in the stack where Python's could not be read. */
static bool is_interpreter(const char *module)
{
    return tc_starts_with(tc_base_name(module), "libpython") ||
           tc_starts_with(tc_base_name(module), "python");
}

void tc_authorship_observe(struct tc_authorship *found, uint32_t depth,
                           const struct tc_frame_view *frame, enum tc_owner owner)
{
    found->saw_python |= frame->is_python || is_interpreter(frame->module);
    found->reached_user |= owner == TC_OWNER_USER;
    if (found->reached_user)
        return;
    if (owner == TC_OWNER_PYTORCH && !frame->is_python)
        found->pytorch = depth;
    /* __Pyx_ starts the helpers through which Cython calls its functions. */
    if (!writes_calls(frame, owner) || tc_starts_with(frame->function, "__Pyx_"))
        return;
    found->entry = depth;
    /* Of machine code, the function that was called says more than the one it ended in. */
    if (!found->author_is_python) {
        found->author = depth;
        found->author_is_python = frame->is_python;
    }
}

uint32_t tc_author_depth(const struct tc_authorship *found)
{
    bool is_pytorchs_thread = !found->reached_user && !found->saw_python;

    return found->author == TC_NONE && is_pytorchs_thread ? found->pytorch : found->author;
}
