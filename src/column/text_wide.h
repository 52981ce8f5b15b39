/* Numbers and dates as CAST spells them, eight at a time with AVX-512. Each goes into a slot of its
 * own, so that none waits for the length of the one before. */
#pragma once

#include "column/vector.h"

enum { WIDE_SLOT_BYTES = 16, WIDE_SLOTS = 8, WIDE_MOST_ROWS = 256 };

/* A part of a text. */
typedef struct TextSpan {
    size_t start, size;
} TextSpan;

/* False on other processors too. */
bool wide_prints(const Type *type);

/* Appends a slot for each of the rows, which are listed and not NULL, and up to WIDE_SLOTS more,
 * for all of which `text` has room. `others` gets the positions of the rows that it leaves
 * unprinted, such as numbers of many digits, and their count is returned. */
uint32_t wide_print(const Vector *vector, Selection rows, bool quotes_dates, Bytes *text,
                    TextSpan *spans, uint32_t *others);
