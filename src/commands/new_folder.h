/* The folder of a table that is being created: what lies there, and what a failure clears away. */
#pragma once

#include "base/arena.h"

typedef struct NewFolder {
    bool occupied;  /* it holds files */
    bool is_marked; /* by another creation */
    /* A new managed table's folder, which goes unless the table gets its name. */
    const char *claimed;
    const char *own_mark;
} NewFolder;

/* Sets `occupied` and `is_marked`. */
Status new_folder_look(Arena *arena, const char *location, NewFolder *folder, Error *err);
/* Comes before the first rows are written. */
Status new_folder_mark(Arena *arena, const char *location, NewFolder *folder, Error *err);
/* Removes the mark and the claimed folder, as far as the store lets it. */
void new_folder_release(Budget *budget, NewFolder *folder);
