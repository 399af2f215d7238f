#include "inputs/activities.h"

/* Each list has a space before and after every name. */
#define SLEEPS " sleep usleep nanosleep clock_nanosleep pause "
#define FILE_FUNCTIONS                                                                            \
    " open open64 openat fopen fopen64 close fclose read fread pread pread64 readv write fwrite " \
    "pwrite pwrite64 writev fflush fgets fsync fdatasync stat lstat fstat listdir scandir "       \
    "rename unlink sendfile print input "
#define SOCKET_FUNCTIONS                                                                        \
    " accept accept4 _accept connect getaddrinfo recv recv_into recvfrom recvmsg send sendall " \
    "sendto sendmsg select pselect poll ppoll epoll_wait epoll_pwait "
#define LOCK_FUNCTIONS                                                                          \
    " futex pthread_join pthread_mutex_lock pthread_mutex_timedlock pthread_cond_wait "         \
    "pthread_cond_timedwait pthread_cond_clockwait pthread_barrier_wait pthread_rwlock_rdlock " \
    "pthread_rwlock_wrlock sem_wait sem_timedwait sem_clockwait wait wait4 waitid waitpid "     \
    "flock lockf "

static bool is_listed(struct tc_text name, const char *list)
{
    for (const char *space = list; space[1]; space = strchr(space + 1, ' '))
        if (strcspn(space + 1, " ") == name.length && !memcmp(space + 1, name.at, name.length))
            return true;
    return false;
}

enum tc_activity tc_activity_of_system_call(struct tc_text name)
{
    if (is_listed(name, SLEEPS))
        return TC_ACTIVITY_SLEEPING;
    if (is_listed(name, FILE_FUNCTIONS) || is_listed(name, SOCKET_FUNCTIONS))
        return TC_ACTIVITY_IO;
    return is_listed(name, LOCK_FUNCTIONS) ? TC_ACTIVITY_LOCK : TC_ACTIVITY_UNKNOWN;
}

/* The class decides: a generator has `send` too, a dict `get`, and an in-memory file `read`. */
static enum tc_activity activity_of_method(struct tc_text method, struct tc_text type)
{
    if (is_listed(type, " _thread.lock _thread.RLock _multiprocessing.SemLock _queue.SimpleQueue "
                        "_thread._ThreadHandle "))
        return is_listed(method, " acquire __enter__ get join ") ? TC_ACTIVITY_LOCK
                                                                 : TC_ACTIVITY_UNKNOWN;
    if (is_listed(type, " _io.FileIO _io.BufferedReader _io.BufferedWriter _io.BufferedRandom "
                        "_io.TextIOWrapper "))
        return TC_ACTIVITY_IO;
    if (is_listed(type, " socket _socket.socket _ssl._SSLSocket select.poll select.epoll "))
        return tc_activity_of_system_call(method);
    return TC_ACTIVITY_UNKNOWN;
}

static struct tc_text word_after(struct tc_text text, const char *before)
{
    const char *start = tc_text_find(text, before), *end = text.at + text.length;
    struct tc_text word = {start ? start + strlen(before) : end, 0};

    while (word.at + word.length < end && !strchr(" >", word.at[word.length]))
        word.length++;
    return word;
}

enum tc_activity tc_activity_of_built_in(struct tc_text name)
{
    struct tc_text function = word_after(name, "<built-in function ");

    if (!function.length)
        return activity_of_method(word_after(name, "<built-in method "), word_after(name, " of "));
    return tc_text_is(function, "collect") ? TC_ACTIVITY_GC : tc_activity_of_system_call(function);
}
