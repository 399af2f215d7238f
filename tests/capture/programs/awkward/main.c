#include <string.h>

#include "tests/capture/programs/awkward/awkward.h"

struct scenario *scenarios;

int main(int count, char **words)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    for (const struct scenario *scenario = scenarios; count > 1 && scenario;
         scenario = scenario->next) {
        if (strcmp(scenario->name, words[1]) == 0) {
            scenario->run(count > 2 ? words[2] : "");
            return 0;
        }
    }
    fprintf(stderr, "usage: %s SCENARIO [ARGUMENT]\n", words[0]);
    return 2;
}
