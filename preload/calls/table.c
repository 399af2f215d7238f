#include "preload/calls/table.h"

#include "preload/calls/arguments.h"
#include "preload/recorder/recorder.h"

/* These take no stream, and run on the default one. */
#define IS_ON_DEFAULT_STREAM(role) ((role) == TC_ROLE_COPY || (role) == TC_ROLE_MEMSET)

#define ROW(way, symbol, role, id, suffix, own_id, per_thread, ...) \
    {#symbol #suffix,                                               \
     tc_read_##symbol##_##id,                                       \
     TC_ROW_##symbol##suffix##_##id,                                \
     own_id,                                                        \
     TC_WAY_##way,                                                  \
     TC_ROLE_##role,                                                \
     ((per_thread) ? TC_RECORDED_PER_THREAD : 0) |                  \
         (IS_ON_DEFAULT_STREAM(TC_ROLE_##role) ? TC_RECORDED_STREAM : 0)},

const struct tc_row tc_rows[TC_ROW_COUNT] = {
#define TC_CALL(...) TC_FORMS(ROW, __VA_ARGS__)
#include "tracecp/calls.def"
};

void tc_record_call_names(void)
{
    for (uint32_t number = 0; number < TC_ROW_COUNT; number++) {
        const char *name = tc_rows[number].symbol;
        size_t length = tc_call_base_name(&name);
        tc_record_blob(TC_BLOB_CALL_NAME, number, name, length);
    }
}
