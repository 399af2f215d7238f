/* Resolves each address of the recorded stacks once, and builds the trace's frames from that. */
#include "analyzer/location/owner.h"
#include "analyzer/recording/recording.h"
#include "analyzer/symbols/store.h"
#include "tracecp/location.h"

#define MAX_INLINED 256
#define STACKS_CHECKED_FOR_LINES 256

static uint32_t module_of(const struct tc_recorded_frame *frame)
{
    return frame->kind == TC_RECORDED_PYTHON ? TC_PYTHON_MODULE : frame->module;
}

static uint64_t offset_of(const struct tc_recorded_frame *frame)
{
    return frame->kind == TC_RECORDED_PYTHON ? tc_pair(frame->python.file, frame->line)
                                             : frame->offset;
}

static const struct tc_module_blob *find_module(const struct tc_recording *recording, uint32_t id)
{
    uint32_t index = tc_map_get(&recording->module_ids, id);

    return index != TC_NONE ? &recording->modules.at[index] : NULL;
}

/* ---- Resolving ---- */

static void explain(struct tc_trace *trace, enum tc_resolution resolution, const char *path)
{
    static const char *const causes[] = {
        [TC_MODULE_MISSING] = "it cannot be read here. Run `tracecp report` once where it can, and "
                              "keep the recording's whole folder",
        [TC_MODULE_CHANGED] = "it has been rebuilt since the run",
        [TC_NO_LINE_READER] = "neither libdw nor addr2line could read them. Install libdw "
                              "(libdw1, elfutils-libs) and run `tracecp report`",
    };

    if (resolution != TC_RESOLVED &&
        tc_owner_of(&(struct tc_frame_view){.module = path}) == TC_OWNER_USER)
        tc_trace_notice(trace, TC_NOTICE_NO_SOURCE_LINES, 1,
                        "There are no source lines for %s: %s.", path, causes[resolution]);
}

static bool resolve_python(struct tc_recording *recording, struct tc_symbols *symbols,
                           struct tc_places places)
{
    for (struct tc_place *place = places.at; place < places.at + places.count; place++) {
        uint32_t file = tc_shared_text(recording, (uint32_t)(place->offset >> 32));

        if (place->settled)
            continue;
        place->symbol = TC_NONE;
        place->settled = true;
        tc_symbols_push(symbols, place,
                        (struct tc_symbol){TC_NONE, file, (uint32_t)place->offset, TC_NONE, 0});
    }
    return true;
}

/* Gives whether anything was learned. Modules that could not be read are added to `explained`. */
static bool resolve_places(struct tc_recording *recording, struct tc_symbols *symbols,
                           struct tc_places places, struct tc_map *explained)
{
    const struct tc_module_blob *module = find_module(recording, places.at[0].module);
    uint32_t settled = 0;

    while (settled < places.count && places.at[settled].settled)
        settled++;
    if (settled == places.count)
        return false;
    if (places.at[0].module == TC_PYTHON_MODULE)
        return resolve_python(recording, symbols, places);
    uint32_t path = module ? tc_shared_text(recording, module->path) : TC_NONE;
    if (path == TC_NONE)
        return false;

    const char *path_text = tc_trace_text(recording->shared, path);
    enum tc_resolution resolution = tc_resolve_module(symbols, places, path_text, module);
    if (resolution != TC_RESOLVED && tc_map_get(explained, path) == TC_NONE) {
        explain(recording->shared, resolution, path_text);
        tc_got(recording->shared, tc_map_put(explained, path, path));
    }
    return resolution == TC_RESOLVED || resolution == TC_NO_LINE_READER;
}

static void resolve(struct tc_recording *recording, struct tc_symbols *symbols,
                    struct tc_map *explained)
{
    bool learned = false;

    for (uint32_t i = 0; i < recording->frames.count; i++)
        tc_symbols_add_place(symbols, module_of(&recording->frames.at[i]),
                             offset_of(&recording->frames.at[i]));
    tc_symbols_sort_places(symbols);
    tc_symbols_load(symbols, recording->path, &recording->chunks.header);

    uint32_t first_new = symbols->all.count;
    for (uint32_t first = 0, end = 0; first < symbols->places.count; first = end) {
        struct tc_place *places = symbols->places.at;

        while (end < symbols->places.count && places[end].module == places[first].module)
            end++;
        learned |= resolve_places(recording, symbols,
                                  (struct tc_places){places + first, end - first}, explained);
    }
    tc_quote_sources(symbols, first_new, recording->chunks.header.start_realtime_ns);
    if (learned && !recording->shared->out_of_memory)
        tc_symbols_save(symbols, recording->path, &recording->chunks.header);
}

/* ---- Building ---- */

static uint32_t push_frame(struct tc_trace *trace, const struct tc_frame *frame, uint32_t caller)
{
    uint32_t index = tc_trace_frame(trace, frame);

    return index != TC_NONE ? tc_trace_stack(trace, index, caller) : caller;
}

static uint32_t push_python(struct tc_recording *recording,
                            const struct tc_recorded_frame *recorded,
                            const struct tc_symbol *symbol, uint32_t caller)
{
    struct tc_frame frame = {
        .function = tc_shared_text(recording, recorded->python.function),
        .file = tc_shared_text(recording, recorded->python.file),
        .module = TC_NONE,
        .line = recorded->line,
        .source = symbol ? symbol->source : TC_NONE,
        .flags = TC_FRAME_PYTHON,
    };

    return push_frame(recording->shared, &frame, caller);
}

static uint32_t push_native(struct tc_recording *recording, const struct tc_symbols *symbols,
                            const struct tc_place *place, uint32_t caller)
{
    const struct tc_module_blob *module = find_module(recording, place->module);
    struct tc_frame frame = {.offset = place->offset,
                             .function = TC_NONE,
                             .file = TC_NONE,
                             .module = module ? tc_shared_text(recording, module->path) : TC_NONE,
                             .source = TC_NONE};
    const struct tc_symbol *chain[MAX_INLINED];
    size_t depth = 0;

    if (place->symbol == TC_NONE)
        return push_frame(recording->shared, &frame, caller);
    for (uint32_t i = place->symbol; i != TC_NONE && depth < MAX_INLINED;
         i = symbols->all.at[i].caller)
        chain[depth++] = &symbols->all.at[i];
    while (depth > 0) {
        const struct tc_symbol *symbol = chain[--depth];

        /* The host function with a kernel's name only launches it: it is the compiler's. */
        if (tc_map_get(&recording->demangler.kernels, symbol->function) != TC_NONE)
            continue;
        frame.function = tc_function_name(&recording->demangler, symbol->function);
        frame.file = symbol->file;
        frame.line = symbol->line;
        frame.source = symbol->source;
        caller = push_frame(recording->shared, &frame, caller);
    }
    return caller;
}

static uint32_t build_stack(struct tc_recording *recording, const struct tc_symbols *symbols,
                            const struct tc_raw_stack *raw)
{
    uint32_t stack = TC_NONE;

    for (uint32_t i = raw->frame_count; i-- > 0;) {
        const struct tc_recorded_frame *frame = &recording->frames.at[raw->first_frame + i];
        const struct tc_place *place = tc_symbols_find(symbols, module_of(frame), offset_of(frame));

        if (!place)
            continue;
        if (frame->kind == TC_RECORDED_PYTHON)
            stack = push_python(recording, frame,
                                place->symbol != TC_NONE ? &symbols->all.at[place->symbol] : NULL,
                                stack);
        else
            stack = push_native(recording, symbols, place, stack);
    }
    return stack;
}

static void hint_at_debug_information(struct tc_recording *recording, uint32_t stack,
                                      struct tc_map *explained)
{
    struct tc_trace *trace = recording->shared;
    uint32_t index = tc_locate(trace, stack).user_frame;

    if (index == TC_NONE)
        return;
    const struct tc_frame *frame = &trace->frames.at[index];
    const char *path = tc_trace_text(trace, frame->module);
    if (frame->file != TC_NONE || !path || tc_map_get(explained, frame->module) != TC_NONE ||
        tc_owner_of(&(struct tc_frame_view){.module = path}) != TC_OWNER_USER)
        return;
    tc_got(recording->shared, tc_map_put(explained, frame->module, index));
    if (frame->function != TC_NONE)
        tc_trace_notice(trace, TC_NOTICE_NO_SOURCE_LINES, 1,
                        "%s has no line table: build it with -g to get source lines.", path);
    else
        tc_trace_notice(
            trace, TC_NOTICE_NO_SOURCE_LINES, 1,
            "%s is stripped, so its calls are shown by offset: build it with -g, and do "
            "not strip it, to get functions and source lines.",
            path);
}

void tc_build_stacks(struct tc_recording *recording)
{
    struct tc_trace *trace = recording->shared;
    struct tc_symbols symbols = {.trace = trace};
    struct tc_map explained = {0};

    resolve(recording, &symbols, &explained);
    for (uint32_t i = 0; i < recording->stacks.count; i++) {
        recording->stacks.at[i].stack = build_stack(recording, &symbols, &recording->stacks.at[i]);
        if (i < STACKS_CHECKED_FOR_LINES)
            hint_at_debug_information(recording, recording->stacks.at[i].stack, &explained);
    }
    tc_map_free(&explained);
    tc_symbols_free(&symbols);
}
