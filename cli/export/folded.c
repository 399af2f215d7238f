#include "cli/export/folded.h"

#include <inttypes.h>
#include <string.h>

#include "cli/pictures/flame.h"
#include "common/escape.h"

/* The format has no escapes, so a semicolon is written as control characters are. */
static void write_name(const char *name, FILE *out)
{
    for (;;) {
        size_t length = strcspn(name, ";");
        char piece[2 * sizeof(struct tc_name)];

        snprintf(piece, sizeof piece, "%.*s", (int)length, name);
        tc_put_terminal_text(out, piece);
        if (!name[length])
            return;
        fputs("\\x3b", out);
        name += length + 1;
    }
}

static void write_stacks(const struct tc_flame *flame, FILE *out)
{
    TC_ARRAY(uint32_t) labels = {0};

    for (uint32_t i = 0; i < flame->nodes.count; i++) {
        if (flame->nodes.at[i].self.run_ns == 0)
            continue;
        for (uint32_t node = i; node != TC_NONE; node = flame->nodes.at[node].parent)
            TC_APPEND(flame->pool, labels, flame->nodes.at[node].label);
        while (labels.count) {
            write_name(tc_flame_text(flame, tc_flame_label(flame, labels.at[--labels.count]).name),
                       out);
            fputc(labels.count ? ';' : ' ', out);
        }
        fprintf(out, "%" PRId64 "\n", flame->nodes.at[i].self.run_ns);
    }
}

static void add_part(const struct tc_shown_part *part, void *flame)
{
    struct tc_shown_part shown = *part;

    shown.is_of_job = part->job->joined != NULL;
    tc_flame_add(flame, &shown, part->job->count > 1);
}

static bool fold(struct tc_pool *pool, const struct tc_job *job, const struct tc_options *options,
                 FILE *out, struct tc_error *error)
{
    struct tc_flame flame = tc_flame_start(pool, job->reports[0]);

    for (size_t i = 0; i < job->count; i++)
        if ((!job->joined || tc_time_on_jobs_path(job, i) > 0) &&
            !tc_read_parts(job, i, options, (struct tc_part_reader){add_part, &flame, pool}, error))
            return false;
    write_stacks(&flame, out);
    return true;
}

static bool fold_while_memory_lasts(struct tc_pool *pool, const struct tc_job *job,
                                    const struct tc_options *options, FILE *out,
                                    struct tc_error *error)
{
    jmp_buf on_failure;

    if (setjmp(on_failure) != 0)
        return tc_fail(error, "not enough memory");
    pool->on_failure = &on_failure;
    bool is_written = fold(pool, job, options, out, error);
    pool->on_failure = NULL;
    return is_written;
}

bool tc_write_folded(const struct tc_job *job, const struct tc_options *options, FILE *out,
                     struct tc_error *error)
{
    struct tc_pool pool = {0};
    bool is_written = fold_while_memory_lasts(&pool, job, options, out, error);

    tc_pool_clear(&pool);
    return is_written;
}
