/* Modules, libraries and their kernels. Only a kernel's name matters: its code never runs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/sim/driver/driver.h"

#define FUNCTION_MAGIC 0x6c656e72656b6d73ULL
#define WRAPPER_MAGIC 0x466243b1U
#define FATBIN_MAGIC 0xba55ed50U

/* A CUlibrary is the same thing, and a CUkernel is a CUfunction. Kernels are never freed, since
 * CUPTI's records point to their names. */
struct CUmod_st {
    char *text; /* of PTX; other images are taken to hold any kernel */
    int architecture;
};

static uint64_t number_at(const char *bytes, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return number;
}

/* Thrust refuses to run unless it is told an architecture that it was compiled for. */
static int best_architecture(const char *fatbin)
{
    const char *entry = fatbin + number_at(fatbin + 6, 2);
    const char *end = entry + number_at(fatbin + 8, 8);
    int best = 0;
    for (; entry < end; entry += number_at(entry + 4, 4) + number_at(entry + 8, 8)) {
        int found = (int)number_at(entry + 28, 4);
        if (!best || (found <= SIM_ARCHITECTURE && (found > best || best > SIM_ARCHITECTURE)))
            best = found;
    }
    return best ? best : SIM_ARCHITECTURE;
}

static CUresult load(CUmodule *answer, const char *image)
{
    struct CUmod_st module = {NULL, SIM_ARCHITECTURE};
    if (!answer || !image)
        return CUDA_ERROR_INVALID_VALUE;
    if (strnlen(image, 4) < 4)
        return CUDA_ERROR_INVALID_IMAGE;
    if (number_at(image, 4) == WRAPPER_MAGIC)
        memcpy((void *)&image, image + 8, sizeof image);
    if (number_at(image, 4) == FATBIN_MAGIC)
        module.architecture = best_architecture(image);
    else if (strstr(image, ".version"))
        module.text = sim_copy_text(image);
    else if (memcmp(image, "\177ELF", 4) != 0)
        return CUDA_ERROR_INVALID_IMAGE;
    *answer = sim_allocate(sizeof module);
    **answer = module;
    return CUDA_SUCCESS;
}

static CUresult unload(CUmodule module)
{
    if (!module)
        return CUDA_ERROR_INVALID_HANDLE;
    free(module->text);
    free(module);
    return CUDA_SUCCESS;
}

/* In a mangled name, "y" is unsigned long long. */
static bool spins(const char *name)
{
    const char *word = strstr(name, "spin_ns");
    return word && (strncmp(name, "_Z", 2) != 0 || strchr(word, 'y'));
}

static CUresult find_function(CUfunction *answer, CUmodule module, const char *name)
{
    if (!module)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!answer || !name)
        return CUDA_ERROR_INVALID_VALUE;
    if (module->text && !strstr(module->text, name))
        return CUDA_ERROR_NOT_FOUND;
    CUfunction function = *answer = sim_allocate(sizeof *function);
    function->magic = FUNCTION_MAGIC;
    function->name = sim_copy_text(name);
    function->spins = spins(name);
    function->architecture = module->architecture;
    return CUDA_SUCCESS;
}

const char *sim_driver_kernel_name(const void *handle)
{
    bool valid = handle && number_at(handle, 8) == FUNCTION_MAGIC;
    return valid ? ((const struct CUfunc_st *)handle)->name : NULL;
}

CUresult sim_load_function(CUfunction function)
{
    CUcontext context;
    if (!sim_driver_kernel_name(function))
        return CUDA_ERROR_INVALID_HANDLE;
    TRY(sim_current_context(&context));
    atomic_uint *loaded = &function->loaded[context->device];
    if (*loaded == context->id || !sim_settings.function_loading)
        return CUDA_SUCCESS;
    *loaded = context->id;
    uint64_t start = sim_now();
    if (sim_settings.loading_drains) {
        sim_lock();
        uint64_t end = context->tail;
        sim_unlock();
        sim_wait_for(end, 0);
    }
    sim_sleep_until(sim_now() + sim_settings.function_loading);
    sim_report_overhead(CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING, start);
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuModuleLoad)
{
    FILE *file = p->fname ? fopen(p->fname, "re") : NULL;
    if (!file)
        return CUDA_ERROR_FILE_NOT_FOUND;
    fseek(file, 0, SEEK_END);
    size_t size = (size_t)ftell(file);
    char *image = sim_allocate(size + 1);
    bool whole = fseek(file, 0, SEEK_SET) == 0 && fread(image, 1, size, file) == size;
    CUresult result = whole ? load(p->module, image) : CUDA_ERROR_INVALID_IMAGE;
    free(image);
    fclose(file);
    return result;
}

DRIVER_CALL(cuModuleLoadData)
{
    return load(p->module, p->image);
}

DRIVER_CALL(cuModuleLoadDataEx)
{
    return load(p->module, p->image);
}

DRIVER_CALL(cuModuleLoadFatBinary)
{
    return load(p->module, p->fatCubin);
}

DRIVER_CALL(cuLibraryLoadData)
{
    return load((CUmodule *)p->library, p->code);
}

DRIVER_CALL(cuModuleUnload)
{
    return unload(p->hmod);
}

DRIVER_CALL(cuLibraryUnload)
{
    return unload((CUmodule)p->library);
}

DRIVER_CALL(cuLibraryGetModule)
{
    return ANSWER(p->pMod, (CUmodule)p->library);
}

DRIVER_CALL(cuModuleGetFunction)
{
    TRY(find_function(p->hfunc, p->hmod, p->name));
    return sim_load_function(*p->hfunc);
}

DRIVER_CALL(cuLibraryGetKernel)
{
    return find_function((CUfunction *)p->pKernel, (CUmodule)p->library, p->name);
}

DRIVER_CALL(cuKernelGetFunction)
{
    TRY(sim_load_function((CUfunction)p->kernel));
    return ANSWER(p->pFunc, (CUfunction)p->kernel);
}

DRIVER_CALL(cuModuleGetLoadingMode)
{
    return ANSWER(p->mode,
                  sim_settings.function_loading ? CU_MODULE_LAZY_LOADING : CU_MODULE_EAGER_LOADING);
}

static int attribute_of(CUfunction function, CUfunction_attribute attribute)
{
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return 1024;
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
        return 32;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return 49152;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
        return function->architecture;
    default:
        return 0;
    }
}

DRIVER_CALL(cuFuncGetAttribute)
{
    TRY(sim_load_function(p->hfunc));
    return ANSWER(p->pi, attribute_of(p->hfunc, p->attrib));
}

DRIVER_CALL(cuKernelGetAttribute)
{
    if (!sim_driver_kernel_name(p->kernel))
        return CUDA_ERROR_INVALID_HANDLE;
    TRY(sim_check_device(p->dev));
    return ANSWER(p->pi, attribute_of((CUfunction)p->kernel, p->attrib));
}

DRIVER_CALL(cuFuncSetAttribute)
{
    return sim_load_function(p->hfunc);
}

DRIVER_CALL(cuFuncSetCacheConfig)
{
    return sim_load_function(p->hfunc);
}

DRIVER_CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor)
{
    TRY(sim_load_function(p->func));
    if (p->blockSize <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    return ANSWER(p->numBlocks, p->blockSize < 64 ? 32 : 2048 / p->blockSize);
}
