/* Names of columns, fields and tables, which Spark compares without regard to case. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

bool name_equals(const char *a, const char *b);
/* The same for equal names. Its high bits are the good ones. */
uint64_t name_hash(const char *name);
Status name_lower(Arena *arena, const char *name, const char **out, Error *err);
/* As SQL: in back quotes, unless it is a plain word. */
Status name_print(const char *name, Bytes *out, Error *err);
/* Whether one path of names is the start of the other. */
bool names_overlap(Names a, Names b);
/* Levenshtein's distance between the starts of two names, for suggesting one that was meant. */
size_t name_distance(const char *a, const char *b);

/* As in SHOW ... LIKE: patterns are separated by |, and * stands for any characters. NULL is `*`.
 */
bool name_is_like(const char *name, const char *patterns);

/* Finds names among many in constant time. Zeroed, it is empty. */
typedef struct NameIndex {
    struct NameSlot *slots;
    size_t slot_count;
    size_t count;
} NameIndex;

/* `name` is borrowed. One that is already there keeps its first position. */
Status name_index_add(Arena *arena, NameIndex *index, const char *name, size_t position,
                      Error *err);
bool name_index_find(const NameIndex *index, const char *name, size_t *position);
