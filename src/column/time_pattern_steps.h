/* A compiled pattern, for its printer and its parser. */
#pragma once

#include "column/time_pattern.h"

enum { STEP_LITERAL = 0, MOST_PATTERN_NESTING = 16 };

/* A run of one letter, a bracket, or one byte of literal text. */
typedef struct PatternStep {
    char letter;
    char literal;
    uint8_t count;
    uint8_t reserved_digits; /* by the numbers of fixed width that directly follow */
} PatternStep;

struct TimePattern {
    Slice text;
    bool has_era;
    size_t step_count;
    PatternStep steps[]; /* and then the text */
};

static inline bool step_is_number(PatternStep step) {
    switch (step.letter) {
    case 'M':
    case 'L':
    case 'Q':
    case 'q':
        return step.count <= 2;
    case 'y':
    case 'D':
    case 'd':
    case 'F':
    case 'H':
    case 'h':
    case 'K':
    case 'k':
    case 'm':
    case 's':
        return true;
    default:
        return false;
    }
}

/* A number or a fraction that is read with exactly `count` digits. */
static inline bool step_is_fixed(PatternStep step) {
    if (step.letter == 'S')
        return step.count == 1;
    return step_is_number(step) && step.count == (step.letter == 'D' ? 3 : 2);
}

extern const char *const ERA_NAMES[2][2]; /* short and long; before Christ and after */
