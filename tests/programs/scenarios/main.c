#include <string.h>

#include "tests/programs/scenarios/scenarios.h"

#define ROW(name) {#name, name},
static const struct {
    const char *name;
    void (*run)(void);
} scenarios[] = {SCENARIOS(ROW)};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    fprintf(stderr, "usage: %s SCENARIO\n", argv[0]);
    return 2;
}
