/* NCCL's NVTX ranges. A call's payload comes with its push, and a set-up's with its pop. */
#include <nvtx3/nvToolsExtPayload.h>

#include "tests/sim/nccl/internal.h"

enum {
    FIRST_WITH_HASH = 22500
};

/* One layout serves all: the schemas say which fields each has, and where. */
struct payload {
    uint64_t hash, parent;
    size_t bytes;
    int operator, other, size, rank, device, color, key;
};

#define FIELD(member, kind, text)                               \
    {                                                           \
        .type = NVTX_PAYLOAD_ENTRY_TYPE_##kind, .name = (text), \
        .offset = offsetof(struct payload, member)              \
    }
#define HASH FIELD(hash, UINT64, "NCCL communicator ID")
#define BYTES FIELD(bytes, SIZE, "Message size [bytes]")
#define ROOT FIELD(other, INT, "Root")
#define MEMBER \
    FIELD(size, INT, "No. of ranks"), FIELD(rank, INT, "Rank"), FIELD(device, INT, "CUDA device")
#define OPERATOR                                                                          \
    {                                                                                     \
        .type = NVTX_PAYLOAD_SCHEMA_ID_STATIC_START + 100, .name = "Reduction operation", \
        .offset = offsetof(struct payload, operator)                                      \
    }

enum schema {
    INIT = RECEIVE + 1,
    INIT_ALL,
    SPLIT
};

static const nvtxPayloadSchemaEntry_t schemas[][8] = {
    [ALL_REDUCE] = {HASH, BYTES, OPERATOR},
    [REDUCE] = {HASH, BYTES, ROOT, OPERATOR},
    [REDUCE_SCATTER] = {HASH, BYTES, OPERATOR},
    [ALL_GATHER] = {HASH, BYTES},
    [BROADCAST] = {HASH, BYTES, ROOT},
    [ALL_TO_ALL] = {HASH, BYTES},
    [GATHER] = {HASH, BYTES, ROOT},
    [SCATTER] = {HASH, BYTES, ROOT},
    [SEND] = {HASH, BYTES, FIELD(other, INT, "Peer rank")},
    [RECEIVE] = {HASH, BYTES, FIELD(other, INT, "Peer rank")},
    [INIT] = {HASH, MEMBER},
    [INIT_ALL] = {HASH, FIELD(size, INT, "No. of devices")},
    [SPLIT] = {HASH, FIELD(parent, UINT64, "Parent NCCL communicator ID"), MEMBER,
               FIELD(color, INT, "Color"), FIELD(key, INT, "Key")},
};

static nvtxDomainHandle_t domain;
static bool is_disabled;

int nccl_version(void)
{
    return (int)sim_switch("SIM_NCCL_VERSION", NCCL_VERSION_CODE);
}

static void register_schemas(void)
{
    is_disabled = sim_switch("NCCL_NVTX_DISABLE", 0);
    if (is_disabled)
        return;
    domain = nvtxDomainCreateA("NCCL");
    for (size_t i = 0; i < SIM_COUNT(schemas); i++) {
        nvtxPayloadSchemaAttr_t schema = {.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE |
                                                       NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                                                       NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES |
                                                       NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_STATIC_SIZE |
                                                       NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID,
                                          .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
                                          .entries =
                                              schemas[i] + (nccl_version() < FIRST_WITH_HASH),
                                          .payloadStaticSize = sizeof(struct payload),
                                          .schemaId = NVTX_PAYLOAD_SCHEMA_ID_STATIC_START + i};
        while (schema.entries[schema.numEntries].type)
            schema.numEntries++;
        nvtxPayloadSchemaRegister(domain, &schema);
    }
}

static nvtxPayloadData_t wrap(unsigned schema, const struct payload *payload)
{
    return (nvtxPayloadData_t){NVTX_PAYLOAD_SCHEMA_ID_STATIC_START + schema, sizeof *payload,
                               payload};
}

static void push(const char *name, unsigned schema, const struct payload *payload)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_schemas);
    if (is_disabled)
        return;
    nvtxPayloadData_t data = wrap(schema, payload);
    nvtxEventAttributes_t attributes = {.version = NVTX_VERSION,
                                        .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                        .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                        .message.registered =
                                            nvtxDomainRegisterStringA(domain, name)};
    if (payload) {
        attributes.payloadType = NVTX_PAYLOAD_TYPE_EXT;
        attributes.reserved0 = 1;
        attributes.payload.ullValue = (uintptr_t)&data;
    }
    nvtxDomainRangePushEx(domain, &attributes);
}

static void pop(unsigned schema, const struct payload *payload)
{
    nvtxPayloadData_t data = wrap(schema, payload);
    if (payload && !is_disabled)
        nvtxRangePopPayload(domain, &data, 1);
    else if (!is_disabled)
        nvtxDomainRangePop(domain);
}

static struct payload describe(ncclComm_t comm)
{
    return (struct payload){comm->hash, .size = comm->size, .rank = comm->rank,
                            .device = comm->device};
}

void nccl_push(const char *name)
{
    push(name, 0, NULL);
}

void nccl_push_request(const char *name, const struct request *request)
{
    push(name, request->function,
         &(struct payload){request->comm ? request->comm->hash : 0, 0, request->count * nccl_type_size(request->type), (int)request->operator, request->other});
}

void nccl_push_ending(const char *name, ncclComm_t comm)
{
    struct payload payload = describe(comm);
    push(name, INIT, &payload);
}

void nccl_pop(void)
{
    pop(0, NULL);
}

/* Inside a group the hash is still 0. */
void nccl_pop_init(ncclComm_t comm)
{
    struct payload payload = comm ? describe(comm) : (struct payload){0};
    pop(INIT, comm ? &payload : NULL);
}

void nccl_pop_init_all(ncclComm_t first, int count)
{
    pop(INIT_ALL, first ? &(struct payload){first->hash, .size = count} : NULL);
}

/* The rank and the size are the parent's, as in NCCL. */
void nccl_pop_split(ncclComm_t child, ncclComm_t parent, int color, int key)
{
    struct payload payload = describe(parent);
    payload.hash = child ? child->hash : 0;
    payload.parent = parent->hash;
    payload.color = color;
    payload.key = key;
    pop(SPLIT, child ? &payload : NULL);
}
