#include "preload/stack/peek.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/array.h"
#include "preload/stack/seccomp.h"
#include "preload/system/system.h"

enum {
    BLOCK_SIZE = 2048, /* divides every page size */
    BLOCKS = 8
};

static struct {
    const char *addresses[BLOCKS];
    size_t count; /* of those ever read; the oldest gives way */
    char bytes[BLOCKS][BLOCK_SIZE];
} cache;

static bool may_call;
static TC_THREAD_LOCAL int memory_file = -1;

void tc_peek_start(void)
{
    bool copy;

    may_call = tc_is_safe_to_call(SYS_process_vm_readv);
    may_call = may_call && tc_peek(&may_call, &copy, sizeof copy);
}

bool tc_peek_falls_back_on(int file)
{
    memory_file = file;
    return may_call || file >= 0;
}

static bool read_parts(const struct iovec *parts, size_t count, char *copy)
{
    for (const struct iovec *part = parts; part < parts + count; copy += part++->iov_len)
        if (syscall(SYS_pread64, memory_file, copy, part->iov_len, part->iov_base) !=
            (long)part->iov_len)
            return false;
    return true;
}

bool tc_peek_parts(const struct iovec *parts, size_t count, void *copy)
{
    /* Not the process's id: that has no memory once the main thread has ended. */
    static TC_THREAD_LOCAL pid_t self;
    struct iovec all = {copy, 0};

    if (!may_call)
        return memory_file >= 0 && read_parts(parts, count, copy);
    if (!self)
        self = (pid_t)tc_thread_id();
    for (size_t i = 0; i < count; i++)
        all.iov_len += parts[i].iov_len;
    /* Straight to the kernel, or a sanitizer would check the memory that is read. */
    return syscall(SYS_process_vm_readv, self, &all, 1L, parts, count, 0L) == (long)all.iov_len;
}

bool tc_peek(const void *address, void *copy, size_t size)
{
    struct iovec part = tc_part(address, size);

    return address && tc_peek_parts(&part, 1, copy);
}

static const char *block_at(const char *address)
{
    for (size_t i = 0; address && i < TC_MIN(cache.count, BLOCKS); i++)
        if (cache.addresses[i] == address)
            return cache.bytes[i];
    size_t place = cache.count++ % BLOCKS;
    cache.addresses[place] = tc_peek(address, cache.bytes[place], BLOCK_SIZE) ? address : NULL;
    return cache.addresses[place] ? cache.bytes[place] : NULL;
}

bool tc_peek_cached(const void *address, void *copy, size_t size)
{
    for (size_t done = 0; done < size;) {
        const char *at = (const char *)address + done;
        size_t offset = (uintptr_t)at % BLOCK_SIZE;
        size_t length = TC_MIN(size - done, BLOCK_SIZE - offset);
        const char *block = block_at(at - offset);

        if (!block)
            return false;
        memcpy((char *)copy + done, block + offset, length);
        done += length;
    }
    return true;
}

void tc_peek_forget(void)
{
    cache.count = 0;
}
