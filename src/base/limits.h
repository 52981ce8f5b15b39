/* The sizes and depths past which input is refused with LIMIT_EXCEEDED. */
#pragma once

enum {
    LIMIT_TYPE_DEPTH = 100,             /* nested arrays, maps and structs */
    LIMIT_EXPRESSION_DEPTH = 1000,      /* nested expressions and queries */
    LIMIT_EXPRESSION_NODES = 1000000,   /* of one expression, in which a part counts at each use */
    LIMIT_JSON_DEPTH = 500,             /* nested JSON arrays and objects */
    LIMIT_PLAN_DEPTH = 4000,            /* steps of a plan, through views and WITH queries */
    LIMIT_COLUMNS = 100000,             /* leaf columns of a table or file */
    LIMIT_VALUE_BYTES = 1 << 30,        /* one string or binary value */
    LIMIT_ARRAY_ELEMENTS = 0x7ffffff0,  /* of an array that a function makes */
    LIMIT_CSV_RECORD_BYTES = 256 << 20, /* one record, over all its lines */
    LIMIT_GROUPING_SETS = 4096,
    LIMIT_GROUPING_KEYS = 64, /* of grouping sets: a bit for each in grouping_id() */
    LIMIT_RECURSION_ROWS = 1000000,
    LIMIT_THREADS = 1024,
    LIMIT_TABLE_NAME_BYTES = 128,
};
