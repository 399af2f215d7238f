/* Opens plugins as Python opens an extension, so that their runtime is not in the global scope. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        void (*plugin_main)(void) = plugin ? dlsym(plugin, "plugin_main") : NULL;
        if (!plugin_main) {
            fprintf(stderr, "%s\n", dlerror());
            return 1;
        }
        plugin_main();
    }
    return 0;
}
