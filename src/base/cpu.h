/* Run-time choice between vector loops and their portable twin. */
#pragma once

#include <stdbool.h>

/* Tests ask for narrower loops than the processor has, to compare them. */
typedef enum Loops { LOOPS_WIDEST, LOOPS_AVX2, LOOPS_PORTABLE, LOOPS_COUNT } Loops;

#if defined(__x86_64__)
#define CPU_X86 1
#define TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt,lzcnt")))
static inline bool cpu_has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}
/* With byte permutes, which every AVX-512 processor since Ice Lake and Zen 4 has. */
#define TARGET_AVX512 __attribute__((target("avx512f,avx512bw,avx512vbmi,bmi,bmi2,popcnt")))
static inline bool cpu_has_avx512(void) {
    return __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512bw");
}
/* The first choice that `widest` and the processor allow. The others need only exist on x86. */
#define CPU_CHOICE(widest, avx512, avx2, portable)                                                 \
    ((widest) == LOOPS_WIDEST && cpu_has_avx512()   ? (avx512)                                     \
     : (widest) != LOOPS_PORTABLE && cpu_has_avx2() ? (avx2)                                       \
                                                    : (portable))
#else
#define CPU_X86 0
#define CPU_CHOICE(widest, avx512, avx2, portable) ((void)(widest), (portable))
static inline bool cpu_has_avx512(void) {
    return false;
}
#endif

/* For a plain loop that the compiler vectorises: builds both twins from one source. Clang 14 cannot
 * call such a function from another file, and their resolvers run before ThreadSanitizer starts. */
#if CPU_X86 && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif
