/* Named threads, and locks that end with their scope. */
#pragma once

#include "common/base.h"

#include <pthread.h>

/* The name shows in top and perf, cut to 15 bytes. */
pthread_t thread_start(const char *name, void (*run)(void *argument), void *argument);
void thread_join(pthread_t thread);

static inline void mutex_unlock_auto(pthread_mutex_t **mutex) {
    pthread_mutex_unlock(*mutex);
}
/* Holds the mutex until the end of the enclosing block. */
#define LOCK(mutex) AUTO(mutex_unlock) pthread_mutex_t *held_ = (pthread_mutex_lock(mutex), (mutex))
