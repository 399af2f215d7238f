#include "preload/session/streams.h"

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <unistd.h>

#include "preload/stack/modules.h"

/* glibc has exported its list of streams since 2.2, but no longer declares it. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
void _IO_list_lock(void);
void _IO_list_unlock(void);
FILE *_IO_iter_begin(void);
FILE *_IO_iter_next(FILE *stream);
/* std::cout, its rdbuf() and that buffer's pubsync(), which unlike flush() throws nothing. */
extern const ptrdiff_t *const _ZSt4cout __attribute__((weak));
void *_ZNKSt9basic_iosIcSt11char_traitsIcEE5rdbufEv(const void *ios) __attribute__((weak));
int _ZNSt15basic_streambufIcSt11char_traitsIcEE7pubsyncEv(void *buffer) __attribute__((weak));
/* NOLINTEND(bugprone-reserved-identifier) */

/* Writing to such a pipe now would raise SIGPIPE before the program's other exit handlers. */
static bool has_lost_its_reader(int descriptor)
{
    struct pollfd file = {descriptor, POLLOUT, 0};
    return poll(&file, 1, 0) > 0 && file.revents & (POLLERR | POLLHUP);
}

/* After sync_with_stdio(false), std::cout buffers apart from stdout. */
static void flush_cout(void)
{
    enum {
        OFFSET_OF_VIRTUAL_BASE = -3 /* in the table of virtual functions, by the Itanium C++ ABI */
    };
    if (!&_ZSt4cout || !_ZSt4cout || !_ZNKSt9basic_iosIcSt11char_traitsIcEE5rdbufEv ||
        !_ZNSt15basic_streambufIcSt11char_traitsIcEE7pubsyncEv ||
        has_lost_its_reader(STDOUT_FILENO))
        return;
    void *buffer = _ZNKSt9basic_iosIcSt11char_traitsIcEE5rdbufEv((const char *)&_ZSt4cout +
                                                                 _ZSt4cout[OFFSET_OF_VIRTUAL_BASE]);
    /* Only libstdc++'s own: one that the program put in its place may have been freed by now. */
    if (tc_range_holds(tc_module_around(buffer),
                       (void *)_ZNSt15basic_streambufIcSt11char_traitsIcEE7pubsyncEv))
        _ZNSt15basic_streambufIcSt11char_traitsIcEE7pubsyncEv(buffer);
}

/* fflush(NULL) would wait for the lock of a stream from which another thread is reading. */
void tc_flush_streams(void)
{
    flush_cout();
    _IO_list_lock();
    for (FILE *stream = _IO_iter_begin(); stream; stream = _IO_iter_next(stream)) {
        if (ftrylockfile(stream) != 0)
            continue;
        if (__fpending(stream) > 0 && !has_lost_its_reader(fileno_unlocked(stream)))
            fflush_unlocked(stream);
        funlockfile(stream);
    }
    _IO_list_unlock();
}
