#include "cli/eventlist/event_list.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_file(data, size);
    struct tc_error error = {""};
    struct tc_event_list list;

    if (tc_event_list_read(&list, path, &error) && tc_event_list_solve(&list, &error)) {
        fuzz_accepted++;
        tc_event_list_write_text(&list, fuzz_sink());
        tc_event_list_write_json(&list, fuzz_sink());
    } else {
        fuzz_check_refusal(&error, path);
    }
    tc_event_list_free(&list);
    return 0;
}
