/* Opens each plugin (globally, if its path follows a '+'), runs them all twice, and closes them. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **words)
{
    void *plugins[8] = {0};
    for (int i = 1; i < count && i < 8; i++) {
        int is_global = words[i][0] == '+';
        plugins[i] = dlopen(words[i] + is_global, RTLD_NOW | (is_global ? RTLD_GLOBAL : 0));
        if (!plugins[i]) {
            fprintf(stderr, "%s\n", dlerror());
            return 1;
        }
    }
    for (int round = 0; round < 2; round++) {
        for (int i = 1; i < 8 && plugins[i]; i++)
            ((void (*)(void))dlsym(plugins[i], "work"))();
    }
    for (int i = 1; i < 8 && plugins[i]; i++)
        dlclose(plugins[i]);
    return 0;
}
