/* What every file needs: attributes, assertions and scope-bound clean-up. */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MUST_USE __attribute__((warn_unused_result))
#define UNUSED __attribute__((unused))
#define PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (1u << (n))
#define CONTAINER_OF(pointer, Outer, field) ((Outer *)((char *)(pointer)-offsetof(Outer, field)))

/* These evaluate their arguments twice. */
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Aborts on a bug of ours, in every build. Bad input is an Error, never a CHECK. */
#define CHECK(condition)                                                                           \
    (LIKELY(condition) ? (void)0 : check_failed(#condition, __FILE__, __LINE__))
#define UNREACHABLE() check_failed("unreachable", __FILE__, __LINE__)
/* The same for loops over rows; absent from optimised builds. */
#ifdef NDEBUG
#define DCHECK(condition) ((void)sizeof(condition))
#else
#define DCHECK(condition) CHECK(condition)
#endif
_Noreturn void check_failed(const char *condition, const char *file, int line);

/* `AUTO(chunk_unref) Chunk *chunk = ...;` releases the variable on every exit from its scope. */
#define AUTO(release) __attribute__((cleanup(release##_auto))) UNUSED
/* Makes `release`, which takes a Type *, usable with AUTO on a pointer. NULL is skipped. */
#define DEFINE_AUTO(Type, release)                                                                 \
    static inline void release##_auto(Type **variable) {                                           \
        if (*variable) release(*variable);                                                         \
    }
/* The same for a struct that is held by value. */
#define DEFINE_AUTO_VALUE(Type, fini)                                                              \
    static inline void fini##_auto(Type *variable) {                                               \
        fini(variable);                                                                            \
    }

/* Hands over ownership: gives the variable's value and leaves it zero. */
#define TAKE(variable)                                                                             \
    ({                                                                                             \
        typeof(variable) *taken_from_ = &(variable);                                               \
        typeof(variable) taken_ = *taken_from_;                                                    \
        *taken_from_ = (typeof(variable)){0};                                                      \
        taken_;                                                                                    \
    })

typedef __int128 Int128;
typedef unsigned __int128 Uint128;
