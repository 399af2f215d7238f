#include "preload/nvtx/payloads.h"

#include <string.h>

#include "common/array.h"
#include "preload/system/system.h"

#define TYPE(name) TC_NVTX_PAYLOAD_ENTRY_TYPE_##name

enum field {
    COMMUNICATOR,
    BYTES,
    PEER,
    RANK,
    RANK_COUNT,
    KEY,
    DEVICE,
    DEVICE_COUNT,
    MESSAGE,
    FIELD_COUNT
};

/* Fields are found by name, since NCCL's releases order them differently. */
static const char *const nccl_names[MESSAGE] = {
    "NCCL communicator ID", "Message size [bytes]", "Peer rank", "Rank", "No. of ranks", "Key",
    "CUDA device",          "No. of devices"};

/* Only those with a field that we read are kept. */
static struct schema {
    const char *domain;
    uint64_t id; /* stored last */
    struct place {
        size_t offset, size; /* a size of 0: the schema lacks the field */
    } places[FIELD_COUNT];
} schemas[256];
static uint64_t schema_count;
static uint64_t last_dynamic_id = TC_NVTX_FIRST_DYNAMIC_SCHEMA;

static bool is_text_pointer(const struct tc_nvtxPayloadSchemaEntry_t *entry)
{
    return entry->type == TYPE(NVTX_REGISTERED_STRING_HANDLE) ||
           ((entry->type == TYPE(CSTRING) || entry->type == TYPE(CSTRING_UTF8)) &&
            entry->flags & TC_NVTX_PAYLOAD_ENTRY_FLAG_POINTER);
}

/* 0 for any other kind of entry. */
static size_t size_of_integer(const struct tc_nvtxPayloadSchemaEntry_t *entry)
{
    switch (entry->flags == 0 ? entry->type : 0) {
    case TYPE(INT):
    case TYPE(UINT):
    case TYPE(INT32):
    case TYPE(UINT32):
        return sizeof(int32_t);
    case TYPE(LONG):
    case TYPE(ULONG):
    case TYPE(LONGLONG):
    case TYPE(ULONGLONG):
    case TYPE(INT64):
    case TYPE(UINT64):
    case TYPE(SIZE):
        return sizeof(int64_t);
    default:
        return 0;
    }
}

static enum field field_of(const char *domain, const struct tc_nvtxPayloadSchemaEntry_t *entry)
{
    if (is_text_pointer(entry))
        return entry->flags & TC_NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE ? MESSAGE : FIELD_COUNT;
    for (enum field field = 0;
         field < MESSAGE && entry->name && domain && strcmp(domain, "NCCL") == 0; field++) {
        if (strcmp(entry->name, nccl_names[field]) == 0)
            return field;
    }
    return FIELD_COUNT;
}

/* False if there is nothing to read. An offset of 0 means "after the entry before". */
static bool find_places(const char *domain, const struct tc_nvtxPayloadSchemaAttr_t *attributes,
                        struct place *places)
{
    size_t count = attributes->fieldMask & TC_NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES
                       ? attributes->numEntries
                       : SIZE_MAX;
    size_t end = 0;
    bool knows_end = true, has_any = false;
    for (size_t i = 0; i < count && attributes->entries[i].type != 0; i++) {
        const struct tc_nvtxPayloadSchemaEntry_t *entry = &attributes->entries[i];
        size_t size = is_text_pointer(entry) ? sizeof(char *) : size_of_integer(entry);
        knows_end = size != 0 && (knows_end || entry->offset != 0);
        if (!knows_end)
            continue;
        size_t offset = entry->offset ? entry->offset : (end + size - 1) / size * size;
        end = offset + size;
        enum field field = field_of(domain, entry);
        if (field != FIELD_COUNT) {
            places[field] = (struct place){offset, size};
            has_any = true;
        }
    }
    return has_any;
}

uint64_t tc_payload_register(const char *domain,
                             const struct tc_nvtxPayloadSchemaAttr_t *attributes)
{
    if (!attributes || !(attributes->fieldMask & TC_NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES) ||
        !attributes->entries)
        return 0;
    bool has_id =
        attributes->fieldMask & TC_NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID && attributes->schemaId;
    uint64_t id = has_id ? attributes->schemaId : TC_ADD(last_dynamic_id, 1);
    struct place places[FIELD_COUNT] = {0};
    uint64_t index =
        find_places(domain, attributes, places) ? TC_ADD(schema_count, 1) - 1 : UINT64_MAX;
    if (index < TC_LENGTH(schemas)) {
        schemas[index].domain = domain;
        memcpy(schemas[index].places, places, sizeof places);
        TC_STORE(schemas[index].id, id);
    }
    return id;
}

static const struct schema *find_schema(const char *domain, uint64_t id)
{
    for (uint64_t i = TC_MIN(TC_LOAD(schema_count), TC_LENGTH(schemas)); id != 0 && i-- > 0;) {
        if (TC_LOAD(schemas[i].id) == id && schemas[i].domain == domain)
            return &schemas[i];
    }
    return NULL;
}

/* Leaves `value` as it is if the payload lacks the field. Little-endian, as the recording is. */
static bool read_field(const struct tc_nvtxPayloadData_t *data, struct place place, void *value,
                       size_t value_size)
{
    if (place.size == 0 || place.offset > data->size || place.size > data->size - place.offset)
        return false;
    memset(value, 0, value_size);
    memcpy(value, (const char *)data->payload + place.offset, TC_MIN(place.size, value_size));
    return true;
}

struct tc_payload tc_payload_read(const char *domain, const struct tc_nvtxPayloadData_t *data,
                                  size_t count)
{
    struct tc_payload payload = {
        .collective = {.bytes = -1, .peer = -1, .rank = -1, .rank_count = -1},
        .device = -1,
        .device_count = -1};
    struct tc_collective_record *collective = &payload.collective;
    for (size_t i = 0; data && i < count; i++) {
        const struct schema *schema =
            data[i].payload ? find_schema(domain, data[i].schemaId) : NULL;
        if (!schema)
            continue;
#define READ(field, value) \
    read_field(&data[i], schema->places[field], (void *)&(value), sizeof(value))
        READ(MESSAGE, payload.message);
        int found = READ(COMMUNICATOR, collective->communicator) + READ(BYTES, collective->bytes) +
                    READ(PEER, collective->peer) + READ(RANK, collective->rank) +
                    READ(RANK_COUNT, collective->rank_count);
        READ(DEVICE, payload.device);
        READ(DEVICE_COUNT, payload.device_count);
        /* A split gives the parent's rank and size. Its key orders the new members. */
        if (READ(KEY, collective->rank))
            collective->rank_count = -1;
#undef READ
        if (found > 0)
            collective->type = TC_RECORD_COLLECTIVE;
    }
    return payload;
}
