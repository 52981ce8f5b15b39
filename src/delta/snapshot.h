/* A Delta table at one version. The protocol and metadata are loaded at once; the files are
 * replayed only when asked for, so a blind append never reads them. */
#pragma once

#include "base/runtime.h"
#include "delta/actions.h"
#include "expr/expr.h"

typedef struct Protocol {
    int32_t reader_version, writer_version;
    Names reader_features, writer_features;
} Protocol;

typedef LIST(size_t) Positions;

typedef struct Metadata {
    const char *id;
    const char *name, *description; /* or NULL */
    const Type *schema;
    Positions partition_columns; /* in the schema */
    Properties configuration;
    int64_t created_millis; /* 0 if unknown */
} Metadata;

/* A table's folder and what has been read of its log, which a session keeps between statements so
 * that each reads only the newer commits. It notices a table that was deleted and made anew. */
typedef struct DeltaLog DeltaLog;
/* Reference-counted, and used by one thread at a time. It may outlive its DeltaLog. */
typedef struct Snapshot Snapshot;

/* Reads nothing yet. `path` is from store_resolve. */
Status delta_log_open(const Runtime *runtime, const char *path, DeltaLog **out, Error *err);
void delta_log_close(DeltaLog **log);
const char *delta_log_path(const DeltaLog *log);

/* These refuse a table that needs a reader feature that Silt lacks, by its name.
 * `*out` is NULL when the folder holds no Delta table. */
Status snapshot_latest(DeltaLog *log, Snapshot **out, Error *err);
Status snapshot_at_version(DeltaLog *log, int64_t version, Snapshot **out, Error *err);
Status snapshot_at_time(DeltaLog *log, int64_t time_micros, Snapshot **out, Error *err);
Snapshot *snapshot_retain(Snapshot *snapshot);
void snapshot_release(Snapshot **snapshot);
/* Gives the caller's reference to the arena, even on failure. */
Status snapshot_hand_over(Snapshot *snapshot, Arena *arena, Error *err);

int64_t snapshot_version(const Snapshot *snapshot);
const Protocol *snapshot_protocol(const Snapshot *snapshot);
const Metadata *snapshot_metadata(const Snapshot *snapshot);
/* The last version that an application wrote; `*found` is false if it wrote none. */
Status snapshot_app_version(Snapshot *snapshot, const char *app_id, bool *found, int64_t *version,
                            Error *err);
/* Every application's id, with that version as text. */
Status snapshot_app_versions(const Snapshot *snapshot, Arena *arena, Properties *out, Error *err);
/* The domains that are not removed, each with its configuration. */
Status snapshot_domains(const Snapshot *snapshot, Arena *arena, Properties *out, Error *err);
/* `*configuration` is NULL if the table has no such domain. */
Status snapshot_domain(const Snapshot *snapshot, const char *domain, Arena *arena,
                       const char **configuration, Error *err);

typedef struct DataFile {
    const char *location; /* decoded and absolute, for the store */
    const char *path;     /* as the log spells it */
    int64_t size_bytes;
    int64_t row_count;             /* with those that its vector deletes; -1 if unknown */
    const Value *partition_values; /* in the order of Metadata.partition_columns */
    const FileAction *action;      /* with tags and statistics; NULL unless the query asked */
    const DeletionVector *vector;  /* or NULL */
    int64_t base_row_id, row_commit_version; /* -1 if it has none */

    /* For the change data feed. */
    const DeletionVector *only; /* if set, the file counts just for these rows */
    bool is_change_file;        /* it stores the last partition column, _change_type */
} DataFile;

/* -1 if unknown. */
static inline int64_t data_file_live_rows(const DataFile *file) {
    return MAX(file->row_count - (file->vector ? file->vector->cardinality : 0), -1);
}

/* The file of an add, a remove or a cdc action of the table at `path`. It borrows nothing. */
Status data_file_from_action(Arena *arena, const char *path, const Metadata *metadata,
                             const TimeZone *zone, const FileAction *action, DataFile *out,
                             Error *err);

typedef struct FileSelection {
    LIST(DataFile) files; /* oldest first */
    /* All zero unless the query asked. Rows are those of the files that state theirs. */
    int64_t skipped_files, skipped_bytes, skipped_rows;
} FileSelection;

typedef struct FileQuery {
    const Layout *layout; /* a column for each field of the schema */
    Expr *predicate;      /* or NULL for every file */
    const TimeZone *zone; /* for timestamp partition values that name none */
    /* If set, the snapshot's metadata with an evolved schema, which `layout` follows. */
    const Metadata *evolved;
    bool count_skipped_rows;
    bool with_actions;
    bool samples_actions; /* for their statistics: only some files get theirs */
} FileQuery;

/* The live files that may hold a row for which the predicate is TRUE, by partition values and
 * statistics. The result lives in `arena`. */
Status snapshot_select_files(Snapshot *snapshot, const FileQuery *query, Arena *arena,
                             FileSelection *out, Error *err);
