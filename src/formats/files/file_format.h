/* How a format of loose files plugs in: one FileFormat, listed in table/sources_formats.c. A format
 * deals only with what its files hold. Listing, partition columns, `_metadata`, filters and what
 * becomes of bad records are the same for all, and are not its concern. */
#pragma once

#include "base/name.h"
#include "base/runtime.h"
#include "column/calendar.h"
#include "formats/files/bad_records.h"

typedef struct LooseFile {
    const char *path; /* as store_resolve gives it */
    uint64_t size_bytes;
    int64_t modified_micros;
} LooseFile;
typedef LIST(LooseFile) LooseFiles;

/* Whole records of one file, which one thread reads. What the range counts is up to the format. */
typedef struct FileSplit {
    size_t file; /* a position in `files` */
    uint64_t start, end;
} FileSplit;
typedef LIST(FileSplit) FileSplits;

/* A statement that reads every row, and can be run again, lets a format look at only a sample when
 * it is opened. The readers must then fail on whatever would have changed the outcome. */
typedef struct FormatGuess {
    bool is_made;
    atomic_size_t read_splits; /* to their ends */
    size_t split_count;
} FormatGuess;

/* Whether a failure may be due to it. */
static inline bool format_guess_is_open(const FormatGuess *guess) {
    return guess->is_made && (!guess->split_count || guess->read_splits < guess->split_count);
}

/* Immutable once open. Later statements may scan a copy that has another runtime, so a reader takes
 * that from its FormatScan, and `state` must not hold it. */
typedef struct FormatTable {
    const Runtime *runtime;
    LooseFiles files; /* at least one, unless there is a schema */
    Slice text;       /* if it has `data`, CSV reads this in place of a file */
    Properties options;
    const TimeZone *zone; /* the timeZone option, or else the session's */
    const char *encoding; /* the option, for text_input_open */
    /* Work out what the user left unset, as read_files does, rather than take Spark's defaults. */
    bool is_helpful;
    BadRecordPolicy policy;
    FormatGuess *guess; /* NULL unless one is allowed */

    /* The user's, all nullable and without the columns that the format does not fill. If it is
     * NULL, `open` infers one from all the files. */
    const Type *schema;

    /* Types for some columns by name, which go before what is inferred; NULL for none. */
    const Type *hints;
    NameIndex hint_names;
    bool is_exact; /* there were hints, so a value that its type would round does not fit */

    /* Set by `open`. */
    FileSplits splits;         /* in the order of the rows */
    bool needs_corrupt_column; /* inference met a bad record, which Spark gives a column */
    Error *warning;            /* for the user, in the arena; may be NULL */
    void *state;               /* the format's own */
} FormatTable;

/* What one reader is to read. It outlives the reader. */
typedef struct FormatScan {
    const FormatTable *table;
    FileSplit split;
    const size_t *columns; /* distinct positions in the table's schema; perhaps none */
    size_t column_count;
    BadRecords *bad;
} FormatScan;

typedef struct FileFormat {
    /* The lists are of words with spaces between them, and may be NULL. */
    const char *name;
    const char *extensions;      /* without the dot */
    const char *options;         /* its own; those of listing, modes and the above are added */
    const char *refused_options; /* Spark has them, and any value but false would change the rows */
    bool has_records;            /* which can be bad, so it takes `mode` and its kin */
    bool takes_hints;            /* else it is opened again, with them in its schema */

    StatusCode (*open)(FormatTable *table, Arena *arena, Error *err);

    /* A reader is so many zeroed bytes, and is released even if starting it failed. */
    size_t reader_bytes;
    StatusCode (*start)(void *reader, const FormatScan *scan, Error *err);
    /* The next rows of the scan's columns, all selected; at the end `*out` stays zeroed. A bad
     * record has a row too, with NULL for what could not be read. */
    StatusCode (*next)(void *reader, Batch *out, Error *err);
    void (*release)(void *reader); /* may be NULL */
} FileFormat;

static inline const char *format_scan_path(const FormatScan *scan) {
    return scan->table->files.items[scan->split.file].path;
}

static inline bool format_is_guessed(const FormatTable *table) {
    return table->guess && table->guess->is_made;
}

/* Makes a guess, if that is allowed and the table is large or has many splits. */
void format_consider_guess(FormatTable *table);
/* What to look at: everything, or for a guess the starts of a few splits, which `room` takes. */
enum { FORMAT_SAMPLE_SPLITS = 3 };
typedef struct FormatSample {
    FileSplits splits;
    uint64_t split_bytes; /* are enough of each */
} FormatSample;
FormatSample format_sample(const FormatTable *table, FileSplit room[FORMAT_SAMPLE_SPLITS]);
/* For a reader that finds the guess wrong. */
Status format_refute_guess(Error *err);

/* NULL if there is none for that column. */
const Type *format_hint(const FormatTable *table, const char *name);
/* Adds to the table's warning, as far as that has room. */
Status format_note(FormatTable *table, Arena *arena, Error *err, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* A split for each file, from 0 to UINT64_MAX. */
Status format_split_by_file(FormatTable *table, Arena *arena, Error *err);
/* Cuts a text file from `start` on into splits of a few megabytes, at line ends. One that is
 * compressed or transcoded stays whole. */
Status format_split_by_lines(FormatTable *table, Arena *arena, size_t file, uint64_t start,
                             Error *err);
