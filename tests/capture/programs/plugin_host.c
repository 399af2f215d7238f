/*
 * Opens each plugin (globally, if its path follows a '+'), runs them all twice, and closes them.
 * The word "then" starts another such round.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_PLUGINS = 8
};

static void run(char **paths, int count)
{
    void *plugins[MOST_PLUGINS] = {0};
    for (int i = 0; i < count; i++) {
        int is_global = paths[i][0] == '+';
        plugins[i] = dlopen(paths[i] + is_global, RTLD_NOW | (is_global ? RTLD_GLOBAL : 0));
        if (!plugins[i]) {
            fprintf(stderr, "%s\n", dlerror());
            exit(1);
        }
    }
    for (int i = 0; i < 2 * count; i++)
        ((void (*)(void))dlsym(plugins[i % count], "work"))();
    for (int i = 0; i < count; i++)
        dlclose(plugins[i]);
}

int main(int count, char **words)
{
    for (int first = 1, end = 1; end <= count && end <= MOST_PLUGINS; end++) {
        if (end == count || strcmp(words[end], "then") == 0) {
            run(words + first, end - first);
            first = end + 1;
        }
    }
    return 0;
}
