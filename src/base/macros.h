/* Small language helpers that every layer uses. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Like any macro, these evaluate an argument twice. */
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))

/* Calls `release(&variable)` when the variable leaves scope. Every release function takes the
 * variable's address, accepts a zeroed variable and leaves it zeroed. */
#define SCOPED(release) __attribute__((cleanup(release)))

/* Moves a pointer out of a variable, which is left NULL. */
#define TAKE(pointer)                                                                              \
    ({                                                                                             \
        __auto_type place_ = &(pointer);                                                           \
        __auto_type taken_ = *place_;                                                              \
        *place_ = NULL;                                                                            \
        taken_;                                                                                    \
    })

typedef __int128 Int128;
typedef unsigned __int128 UInt128;
