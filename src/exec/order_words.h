/* Sort keys as 64-bit words that order as the keys do. A number is one word or two, and a string
 * has one for every 7 bytes. A NULL has some word. Nested types have none. */
#pragma once

#include "exec/operators.h"

enum { STRING_WORD_BYTES = 7 };

/* Word number `word` of each row. */
void order_words(const SortKey *key, const Vector *column, uint32_t word, Selection rows,
                 uint64_t *words);
uint64_t order_word(const SortKey *key, const Vector *column, uint32_t word, uint32_t row);
/* Whether rows that share word number `word`, which is `value`, may differ in the next. */
static inline bool order_goes_on(const SortKey *key, const Vector *column, uint32_t word,
                                 uint64_t value) {
    if (column->type->physical == PHYSICAL_STRING)
        return (uint8_t)(key->descending ? ~value : value) > STRING_WORD_BYTES;
    return column->type->physical == PHYSICAL_I128 && word == 0;
}

/* For each row of any type, NULL or not, a word that never contradicts its order under `key`.
 * Equal words decide nothing. */
void order_first_words(const SortKey *key, const Vector *column, Selection rows, uint64_t *words);
