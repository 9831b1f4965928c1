#include "common/thread.h"

#include "common/memory.h"

#include <stdio.h>

typedef struct ThreadStart {
    char name[16];
    void (*run)(void *argument);
    void *argument;
} ThreadStart;

static void *thread_main(void *argument) {
    ThreadStart start = *(ThreadStart *)argument;
    mem_free(argument);
    pthread_setname_np(pthread_self(), start.name);
    start.run(start.argument);
    return NULL;
}

pthread_t thread_start(const char *name, void (*run)(void *argument), void *argument) {
    ThreadStart *start = NEW(ThreadStart);
    *start = (ThreadStart){.run = run, .argument = argument};
    snprintf(start->name, sizeof start->name, "%s", name);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, thread_main, start) == 0);
    return thread;
}

void thread_join(pthread_t thread) {
    CHECK(pthread_join(thread, NULL) == 0);
}
