/* Times that are not known yet, such as the end of a kernel that waits for another process, and
 * all that follows it. A promise stands wherever a time can, and compares as the far future. */
#include <pthread.h>
#include <stdlib.h>

#include "tests/sim/driver/driver.h"

enum {
    PAGE_PROMISES = 1 << 16
};

struct reaction {
    void (*run)(void *argument);
    void *argument;
    struct reaction *next;
};

struct promise {
    _Atomic uint64_t time; /* itself, until it is kept */
    struct reaction *reactions;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t kept = PTHREAD_COND_INITIALIZER;
static struct promise *pages[1 << 16]; /* never freed: any event may still hold a promise */
static uint64_t count;

static struct promise *find(uint64_t promise)
{
    uint64_t index = promise - SIM_FIRST_PROMISE;
    return &pages[index / PAGE_PROMISES][index % PAGE_PROMISES];
}

uint64_t sim_promise(void)
{
    pthread_mutex_lock(&lock);
    if (count % PAGE_PROMISES == 0)
        pages[count / PAGE_PROMISES] = sim_allocate(PAGE_PROMISES * sizeof(struct promise));
    uint64_t promise = SIM_FIRST_PROMISE + count++;
    find(promise)->time = promise;
    pthread_mutex_unlock(&lock);
    return promise;
}

uint64_t sim_known(uint64_t time)
{
    return sim_is_promise(time) ? find(time)->time : time;
}

uint64_t sim_await(uint64_t time)
{
    if (sim_is_promise(sim_known(time))) {
        pthread_mutex_lock(&lock);
        while (sim_is_promise(sim_known(time)))
            pthread_cond_wait(&kept, &lock);
        pthread_mutex_unlock(&lock);
    }
    return sim_known(time);
}

void sim_when(uint64_t time, void (*run)(void *argument), void *argument)
{
    pthread_mutex_lock(&lock);
    bool waits = sim_is_promise(sim_known(time));
    if (waits) {
        struct reaction *reaction = sim_allocate(sizeof *reaction);
        *reaction = (struct reaction){run, argument, find(time)->reactions};
        find(time)->reactions = reaction;
    }
    pthread_mutex_unlock(&lock);
    if (!waits)
        run(argument);
}

/* Reactions keep further promises, in chains too long for recursion. */
void sim_keep(uint64_t promise, uint64_t time)
{
    static _Thread_local struct reaction *due;
    static _Thread_local bool is_reacting;
    pthread_mutex_lock(&lock);
    find(promise)->time = time;
    for (struct reaction *reaction = find(promise)->reactions, *next; reaction; reaction = next) {
        next = reaction->next;
        reaction->next = due;
        due = reaction;
    }
    pthread_mutex_unlock(&lock);
    if (is_reacting)
        return;
    is_reacting = true;
    while (due) {
        struct reaction *reaction = due;
        due = reaction->next;
        reaction->run(reaction->argument);
        free(reaction);
    }
    is_reacting = false;
    pthread_cond_broadcast(&kept);
}

struct formula {
    uint64_t a, b, delay, promise;
};

static void evaluate(void *argument)
{
    struct formula *formula = argument;
    uint64_t later = sim_max(sim_known(formula->a), sim_known(formula->b));
    if (sim_is_promise(later)) {
        sim_when(later, evaluate, formula);
        return;
    }
    sim_keep(formula->promise, later + formula->delay);
    free(formula);
}

uint64_t sim_derive(uint64_t a, uint64_t b, uint64_t delay)
{
    uint64_t later = sim_max(sim_known(a), sim_known(b));
    if (!sim_is_promise(later) || (a == b && !delay))
        return later + delay;
    uint64_t promise = sim_promise();
    struct formula *formula = sim_allocate(sizeof *formula);
    *formula = (struct formula){a, b, delay, promise};
    evaluate(formula);
    return promise;
}
