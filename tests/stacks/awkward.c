/* Programs that are hard on an unwinder. The first argument names one. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include <cuda_runtime_api.h>

static volatile int calls;

__attribute__((noinline)) static void wait_for_device(void)
{
    calls += 1 + (int)cudaDeviceSynchronize(); /* sync */
}

/* Each level has a page of its own, which the unwinder has not seen. */
// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static void descend(int depth)
{
    volatile char page[4096];

    page[0] = 1;
    if (depth > 0)
        descend(depth - 1);
    else
        wait_for_device();
    page[1] = page[0];
}

static void *run_plugin(const char *path, const char *name)
{
    void *plugin = dlopen(path, RTLD_NOW);
    void (*entry)(void (*)(void)) = plugin ? dlsym(plugin, name) : NULL;

    if (!entry)
        abort();
    entry(wait_for_device);
    return plugin;
}

static void exceptions(char **plugins)
{
    run_plugin(plugins[0], "unwind");
}

static void reload(char **plugins)
{
    for (; *plugins; plugins++) {
        dlclose(run_plugin(*plugins, "call_back"));
        usleep(50000);
    }
}

static void change_directory(char **plugins)
{
    if (!dlopen(plugins[0], RTLD_NOW) || chdir("/") != 0)
        abort();
    run_plugin(plugins[0], "call_back");
}

static void reuse_descriptors(char **arguments)
{
    const int highest = 64;

    for (int file = 3; file <= highest; file++)
        close(file);
    for (int file = 3; file <= highest; file++)
        (void)open(arguments[0], O_RDWR | O_CREAT | O_APPEND, 0600);
    descend(20);
    for (int file = 3; file <= highest; file++)
        if (lseek(file, 0, SEEK_CUR) != 0 || lseek(file, 0, SEEK_END) != 0)
            printf("descriptor %d was touched\n", file);
}

static void *wait_on_thread(void *unused)
{
    wait_for_device();
    calls += 0;
    return unused;
}

static void thread_with_stack(char **kibibytes)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, strtoul(kibibytes[0], NULL, 10) * 1024);
    if (pthread_create(&thread, &attributes, wait_on_thread, NULL) == 0)
        pthread_join(thread, NULL);
}

static void fiber(char **unused)
{
    static char stack[256 * 1024];
    static ucontext_t caller, callee;

    (void)unused;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    callee.uc_link = &caller;
    makecontext(&callee, wait_for_device, 0);
    swapcontext(&caller, &callee);
}

static void deep(char **unused)
{
    (void)unused;
    descend(500);
}

static void complain(int number)
{
    (void)number;
    _exit(9);
}

static void watch_children(char **unused)
{
    (void)unused;
    (void)signal(SIGCHLD, complain);
}

static void keep_running(char **unused)
{
    (void)unused;
    (void)puts("running");
    (void)fflush(stdout);
    for (;;) {
        wait_for_device();
        usleep(100);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(char **arguments);
    } programs[] = {
        {"exceptions", exceptions},
        {"reload", reload},
        {"change_directory", change_directory},
        {"reuse_descriptors", reuse_descriptors},
        {"thread_with_stack", thread_with_stack},
        {"fiber", fiber},
        {"deep", deep},
        {"watch_children", watch_children},
        {"keep_running", keep_running},
    };

    wait_for_device(); /* first */
    for (size_t i = 0; argc > 1 && i < sizeof programs / sizeof *programs; i++)
        if (strcmp(argv[1], programs[i].name) == 0) {
            programs[i].run(argv + 2);
            printf("%d\n", calls);
            return 0;
        }
    return 2;
}
