#include "preload/nvtx/communicators.h"

#include "common/array.h"
#include "preload/recorder/graph_capture.h"

enum {
    LONGEST_SEARCH = 64
};

/* A communicator's collectives, or one direction between this rank and one peer. */
static struct channel {
    uint64_t key; /* 0 if free */
    uint32_t calls;
    bool knows_member;
    int32_t rank, rank_count;
} channels[1 << 14];

/* A call names no device, so the calls of several ranks in one process cannot be told apart. */
static int32_t only_device = -1;
static bool has_several_ranks;

/* NULL if the table is full. */
static struct channel *find_channel(uint64_t communicator, int32_t peer, const char *name)
{
    uint64_t key = communicator + (uint64_t)(peer + 1) * UINT64_C(0x9e3779b97f4a7c15);
    for (; peer >= 0 && name && *name; name++)
        key = (key ^ (unsigned char)*name) * UINT64_C(0x100000001b3);
    for (uint64_t i = 0; key != 0 && i < LONGEST_SEARCH; i++) {
        struct channel *channel = &channels[((key ^ key >> 32) + i) % TC_LENGTH(channels)];
        if (TC_LOAD(channel->key) == 0)
            TC_COMPARE_AND_SWAP(channel->key, 0, key);
        if (TC_LOAD(channel->key) == key)
            return channel;
    }
    return NULL;
}

static void note_devices(const struct tc_payload *payload)
{
    if (payload->device >= 0)
        TC_COMPARE_AND_SWAP(only_device, -1, payload->device);
    if (payload->device_count > 1 ||
        (payload->device >= 0 && payload->device != TC_LOAD(only_device)))
        TC_STORE(has_several_ranks, true);
}

void tc_follow_communicator(struct tc_payload *payload, const char *name)
{
    struct tc_collective_record *told = &payload->collective;
    if (!told->type)
        return;
    note_devices(payload);
    struct channel *all = told->communicator && !TC_LOAD(has_several_ranks)
                              ? find_channel(told->communicator, -1, NULL)
                              : NULL;
    if (!all)
        return;
    if (told->bytes < 0) {
        if (told->rank >= 0 && !TC_LOAD(all->knows_member)) {
            all->rank = told->rank;
            all->rank_count = told->rank_count;
            TC_STORE(all->knows_member, true);
        }
        return;
    }
    if (TC_LOAD(all->knows_member)) {
        told->rank = all->rank;
        told->rank_count = all->rank_count;
    }
    /* A captured call is counted too, as its peers may not be capturing; but it does not run now.
     */
    struct channel *channel = find_channel(told->communicator, told->peer, name);
    uint32_t number = channel ? TC_ADD(channel->calls, 1) : 0;
    told->sequence = tc_is_capturing_graph() ? 0 : number;
}
