/* NVTX's entry points. Each library has its own table of them, which we fill in without CUPTI. */
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "common/array.h"
#include "preload/nvtx/api.h"
#include "preload/nvtx/communicators.h"
#include "preload/nvtx/ranges.h"
#include "preload/session/state.h"
#include "preload/system/utf8.h"

struct utf8 {
    char text[1024];
};

/* wcstombs() would follow the program's locale. */
static const char *narrow(const wchar_t *wide, struct utf8 *buffer)
{
    if (!wide)
        return NULL;
    char *out = buffer->text;
    for (; *wide && out + 4 < buffer->text + sizeof buffer->text; wide++)
        out += tc_utf8_encode((uint32_t)*wide, out);
    *out = '\0';
    return buffer->text;
}

static const char *message_of(const struct tc_nvtx_attributes *attributes, struct utf8 *buffer)
{
    if (!attributes || attributes->size < sizeof *attributes)
        return NULL;
    switch (attributes->messageType) {
    case TC_NVTX_MESSAGE_TYPE_ASCII:
    case TC_NVTX_MESSAGE_TYPE_REGISTERED:
        return attributes->message;
    case TC_NVTX_MESSAGE_TYPE_UNICODE:
        return narrow(attributes->message, buffer);
    default:
        return NULL;
    }
}

static int compare_texts(const void *first, const void *second)
{
    return strcmp(first, second);
}

/* The handle of a domain or a registered string is our one lasting copy of its text. */
static const char *handle_of(const char *text)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static void *texts;
    /* A forked child may have inherited the mutex locked, and is not recording. */
    if (!text || tc_session_is_over())
        return NULL;
    int saved_errno = errno;
    char *copy = strdup(text);
    pthread_mutex_lock(&mutex);
    char **found = copy ? tsearch(copy, &texts, compare_texts) : NULL;
    const char *handle = found ? *found : NULL;
    pthread_mutex_unlock(&mutex);
    if (handle != copy)
        free(copy);
    errno = saved_errno;
    return handle;
}

static const char *wide_handle_of(const wchar_t *text)
{
    struct utf8 buffer;
    return handle_of(narrow(text, &buffer));
}

static const char *register_string(const char *domain, const char *text)
{
    (void)domain;
    return handle_of(text);
}

static const char *register_wide_string(const char *domain, const wchar_t *text)
{
    (void)domain;
    return wide_handle_of(text);
}

/* Pushes and pops return what they do with no tool attached. */
static int push_in_domain(const char *domain, const struct tc_nvtx_attributes *attributes)
{
    struct utf8 buffer;
    bool has_payload = attributes && attributes->size >= sizeof *attributes &&
                       attributes->payloadType == TC_NVTX_PAYLOAD_TYPE_EXT &&
                       attributes->reserved0 > 0;
    struct tc_payload payload = tc_payload_read(domain, has_payload ? attributes->payload : NULL,
                                                has_payload ? (size_t)attributes->reserved0 : 0);
    const char *name = payload.message ? payload.message : message_of(attributes, &buffer);
    tc_follow_communicator(&payload, name);
    tc_nvtx_push(domain, name, &payload.collective);
    return TC_NVTX_NO_PUSH_POP_TRACKING;
}

static int push_attributes(const struct tc_nvtx_attributes *attributes)
{
    return push_in_domain(NULL, attributes);
}

static int push(const char *name)
{
    tc_nvtx_push(NULL, name, NULL);
    return TC_NVTX_NO_PUSH_POP_TRACKING;
}

static int push_wide(const wchar_t *name)
{
    struct utf8 buffer;
    return push(narrow(name, &buffer));
}

static int pop_in_domain(const char *domain)
{
    tc_nvtx_pop(domain, NULL);
    return TC_NVTX_NO_PUSH_POP_TRACKING;
}

static int pop(void)
{
    return pop_in_domain(NULL);
}

static uint64_t start_in_domain(const char *domain, const struct tc_nvtx_attributes *attributes)
{
    struct utf8 buffer;
    return tc_nvtx_start(domain, message_of(attributes, &buffer));
}

static uint64_t start_attributes(const struct tc_nvtx_attributes *attributes)
{
    return start_in_domain(NULL, attributes);
}

static uint64_t start(const char *name)
{
    return tc_nvtx_start(NULL, name);
}

static uint64_t start_wide(const wchar_t *name)
{
    struct utf8 buffer;
    return start(narrow(name, &buffer));
}

static void end_in_domain(const char *domain, uint64_t id)
{
    (void)domain;
    tc_nvtx_end(id);
}

static void name_thread_wide(uint32_t thread, const wchar_t *name)
{
    struct utf8 buffer;
    tc_nvtx_name_thread(thread, narrow(name, &buffer));
}

#define ENTRY(module, name, function)                                                            \
    {                                                                                            \
        TC_NVTX_CB_MODULE_##module, TC_NVTX_CBID_##module##_##name, (tc_nvtx_function)(function) \
    }

static const struct table_entry {
    int module;
    unsigned id;
    tc_nvtx_function function;
} entries[] = {
    ENTRY(CORE, RangeStartEx, start_attributes),
    ENTRY(CORE, RangeStartA, start),
    ENTRY(CORE, RangeStartW, start_wide),
    ENTRY(CORE, RangeEnd, tc_nvtx_end),
    ENTRY(CORE, RangePushEx, push_attributes),
    ENTRY(CORE, RangePushA, push),
    ENTRY(CORE, RangePushW, push_wide),
    ENTRY(CORE, RangePop, pop),
    ENTRY(CORE, NameOsThreadA, tc_nvtx_name_thread),
    ENTRY(CORE, NameOsThreadW, name_thread_wide),
    ENTRY(CORE2, DomainRangeStartEx, start_in_domain),
    ENTRY(CORE2, DomainRangeEnd, end_in_domain),
    ENTRY(CORE2, DomainRangePushEx, push_in_domain),
    ENTRY(CORE2, DomainRangePop, pop_in_domain),
    ENTRY(CORE2, DomainRegisterStringA, register_string),
    ENTRY(CORE2, DomainRegisterStringW, register_wide_string),
    ENTRY(CORE2, DomainCreateA, handle_of),
    ENTRY(CORE2, DomainCreateW, wide_handle_of),
};

TC_EXPORT int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id))
{
    const struct tc_nvtx_callbacks *callbacks = get_export_table(TC_NVTX_ETID_CALLBACKS);
    if (!callbacks || callbacks->struct_size < sizeof *callbacks)
        return 0;
    for (const struct table_entry *entry = entries; entry < entries + TC_LENGTH(entries); entry++) {
        tc_nvtx_function **table = NULL;
        unsigned size = 0;
        if (callbacks->GetModuleFunctionTable(entry->module, &table, &size) && entry->id < size &&
            table[entry->id])
            *table[entry->id] = entry->function;
    }
    return 1;
}

static int push_payload(const char *domain, const struct tc_nvtxPayloadData_t *data, size_t count)
{
    struct tc_payload payload = tc_payload_read(domain, data, count);
    tc_follow_communicator(&payload, payload.message);
    tc_nvtx_push(domain, payload.message, &payload.collective);
    return TC_NVTX_NO_PUSH_POP_TRACKING;
}

static int pop_payload(const char *domain, const struct tc_nvtxPayloadData_t *data, size_t count)
{
    struct tc_payload payload = tc_payload_read(domain, data, count);
    tc_follow_communicator(&payload, NULL);
    tc_nvtx_pop(domain, &payload.collective);
    return TC_NVTX_NO_PUSH_POP_TRACKING;
}

static uint64_t start_payload(const char *domain, const struct tc_nvtxPayloadData_t *data,
                              size_t count)
{
    return tc_nvtx_start(domain, tc_payload_read(domain, data, count).message);
}

static void end_payload(const char *domain, uint64_t id, const struct tc_nvtxPayloadData_t *data,
                        size_t count)
{
    (void)data, (void)count;
    end_in_domain(domain, id);
}

/* NVTX 3.2.0 and 3.2.1 send no ranges to a tool that lacks this. */
static uint8_t is_domain_enabled(const char *domain)
{
    (void)domain;
    return 1;
}

#define SLOT(name, function) [TC_NVTX3EXT_CBID_nvtx##name] = (tc_nvtx_function)(function)

/* NCCL pushes its set-up ranges in the ordinary way, and pops them through this extension. */
TC_EXPORT int InitializeInjectionNvtxExtension(const struct tc_nvtxExtModuleInfo_t *module)
{
    static const tc_nvtx_function slots[] = {
        SLOT(PayloadSchemaRegister, tc_payload_register),
        SLOT(RangePushPayload, push_payload),
        SLOT(RangePopPayload, pop_payload),
        SLOT(RangeStartPayload, start_payload),
        SLOT(RangeEndPayload, end_payload),
        SLOT(DomainIsEnabled, is_domain_enabled),
    };
    if (!module || module->structSize < sizeof *module ||
        module->moduleId != TC_NVTX_EXT_PAYLOAD_MODULEID || module->segmentsCount == 0)
        return 0;
    for (size_t i = 0; i < TC_MIN(TC_LENGTH(slots), module->segments[0].slotCount); i++) {
        if (slots[i])
            module->segments[0].functionSlots[i] = slots[i];
    }
    return 1;
}
