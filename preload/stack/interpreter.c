#include "preload/stack/interpreter.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "common/array.h"
#include "common/private_library.h"
#include "preload/recorder/recorder.h"
#include "preload/stack/modules.h"
#include "preload/system/loaded.h"

struct tc_interpreter tc_interpreter;

static bool bind(const char *name, void *pointer)
{
    return tc_bind_function(RTLD_DEFAULT, name, pointer);
}

static const struct tc_python_layout *layout_of(const char *version)
{
    size_t number_length = strspn(version, "0123456789.");
    bool is_early = version[number_length] == 'a' || version[number_length] == 'b';
    void *unused;
    /* Not every free-threaded build says so in its version. */
    bool is_free_threaded = bind("_Py_DecRefShared", &unused);

    if (strncmp(version, "3.", 2) != 0 || is_early || bind("PyModule_Create2TraceRefs", &unused))
        return NULL;
    for (size_t i = 0; i < TC_LENGTH(tc_python_layouts); i++)
        if (tc_python_layouts[i].minor == strtol(version + 2, NULL, 10) &&
            tc_python_layouts[i].is_free_threaded == is_free_threaded)
            return &tc_python_layouts[i];
    return NULL;
}

void tc_find_interpreter(void)
{
    struct tc_interpreter *python = &tc_interpreter;
    const char *(*get_version)(void);

    if (python->layout || !bind("Py_GetVersion", &get_version))
        return;
    tc_keep_loaded((void *)get_version);
    const char *version = get_version();
    if (bind("Py_IsInitialized", &python->is_initialized) &&
        bind("PyGILState_GetThisThreadState", &python->this_thread) &&
        bind("PyInterpreterState_Main", &python->main_interpreter) &&
        bind("PyCode_Type", &python->code_type) && bind("_PyRuntime", &python->runtime))
        python->layout = layout_of(version);
    python->code = tc_module_around((const void *)get_version);
    if (!python->layout)
        tc_record_notice(TC_NOTICE_NO_SOURCE_LINES,
                         "Python lines cannot be read from Python %.*s, so stacks have native "
                         "frames only. They can from CPython 3.10 to 3.14.",
                         (int)strcspn(version, " "), version);
}
