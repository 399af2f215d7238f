/* Joins the host's page faults to the transfers that served them. CUPTI gives them in any order. */
#include "analyzer/model/thresholds.h"
#include "analyzer/recording/reader.h"
#include "common/sort.h"

static int by_time(const void *left, const void *right, void *context)
{
    const struct tc_span *a = left, *b = right;

    (void)context;
    return a->start_ns != b->start_ns ? TC_ORDER(a->start_ns, b->start_ns)
                                      : TC_ORDER(a->end_ns, b->end_ns);
}

void tc_join_page_faults(struct tc_reader *reader)
{
    int64_t named_until_ns = -TC_TIME_LIMIT; /* the latest fault, or the end of its transfers */

    tc_sort(reader->page_faults.at, reader->page_faults.count, sizeof(struct tc_span), by_time,
            NULL);
    for (uint32_t i = 0; i < reader->page_faults.count; i++) {
        struct tc_span span = reader->page_faults.at[i];
        bool is_transfer = span.start_ns < span.end_ns;

        if (span.start_ns == TC_NO_TIME)
            continue;
        if (span.start_ns < named_until_ns + TC_LONGEST_FAULT_SERVICE_NS)
            span.start_ns = named_until_ns;
        if (is_transfer && span.start_ns < span.end_ns)
            tc_trace_add_span(reader->trace, &span);
        named_until_ns = TC_MAX(named_until_ns, span.end_ns);
    }
}
