/* Picks a few values out of very many small JSON documents, without parsing the rest. Only the
 * text that it passes is checked, and only for its structure. */
#pragma once

#include "base/slice.h"

/* The keys that lead down through objects to a value, each escaped and in its quotes. Like the
 * documents, they are followed by MEMORY_PADDING. */
typedef struct JsonPath {
    const Slice *keys;
    size_t depth;
} JsonPath;

/* Sets found[i] to the spelling of the scalar at paths[i], with a string's quotes, or leaves it
 * empty. No two paths share their first key. */
void json_scan(Slice document, const JsonPath *paths, size_t path_count, Slice *found);
