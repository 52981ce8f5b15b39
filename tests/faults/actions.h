/* Uses of the public headers, each as a host would write it. */
#pragma once

#include <stdbool.h>

#include "silt.h"

enum { TEXT_BYTES = 8192 };

typedef struct Text {
    char text[TEXT_BYTES];
} Text;

typedef struct Use {
    silt_session *session;
    const char *place; /* the folder or bucket that `@` stands for in any text */
    const char *text;
    Text *output; /* NULL to drop the results unread */
    silt_error *error;
} Use;

typedef silt_status Action(const Use *use);

/* The text is SQL. */
Action run_script, save_as_csv, save_as_parquet, copy_through_arrow, run_with_host_values,
    run_in_other_sessions, print_as_table, read_by_tasks;
/* The text is a tree, whose frame 0 holds some rows. */
Action run_tree;
/* The text is a statement on the table at `@/t`, or a tree that writes to it. */
Action run_by_tasks;
/* The text is a streaming query. All but the last write to the table `t`. */
Action stream_appends, stream_totals, stream_merges, stream_to_memory;
/* From the path in the text to `@/saved`. */
Action copy_file;
/* Makes `@/book.xlsx`. */
Action write_workbook;
