/* The actions of the log. Those on files are many, and have a struct; the others are few, and stay
 * JSON text until they are needed. */
#pragma once

#include "column/type.h"
#include "delta/vector_descriptor.h"

typedef enum ActionKind {
    ACTION_TXN,
    ACTION_ADD,
    ACTION_REMOVE,
    ACTION_METADATA,
    ACTION_PROTOCOL,
    ACTION_DOMAIN,
    ACTION_COMMIT_INFO, /* this and those after it are no part of a table's state */
    ACTION_CDC,
    ACTION_SIDECAR,
    ACTION_KINDS,
} ActionKind;

/* The name of each kind, and its type in a checkpoint; for commitInfo, in a table's history. */
extern const Field ACTION_FIELDS[ACTION_KINDS];

/* The fields of the add action's type. The remove action's type has the same layout, but with
 * extendedFileMetadata in place of the statistics, and without the last field. */
typedef enum FileField {
    FILE_PATH,
    FILE_PARTITION_VALUES,
    FILE_SIZE,
    FILE_TIME,
    FILE_DATA_CHANGE,
    FILE_TAGS,
    FILE_STATISTICS,
    FILE_VECTOR,
    FILE_BASE_ROW_ID,
    FILE_ROW_COMMIT_VERSION,
    FILE_CLUSTERING_PROVIDER,
    FILE_FIELDS,
} FileField;

typedef struct TextEntry {
    Slice key;
    Slice value; /* without data if null */
} TextEntry;

typedef struct TextMap {
    const TextEntry *entries;
    size_t count;
} TextMap;

/* An add or a remove. */
typedef struct FileAction {
    Slice statistics;   /* JSON, followed by MEMORY_PADDING; empty if there are none */
    int64_t size_bytes; /* -1 if a remove leaves it out */
    Key key;
    Slice path;
    int64_t time_millis; /* of the modification or the deletion */
    TextMap partition_values, tags;
    Slice clustering_provider;               /* empty for none */
    const DeletionVector *vector;            /* or NULL */
    int64_t base_row_id, row_commit_version; /* -1 if there is none */
    bool is_add, data_change;
} FileAction;

/* What replay knows a file by: its path and its deletion vector. */
static inline const Key *file_identity(const FileAction *file) {
    return file->vector ? &file->vector->identity : &file->key;
}

typedef LIST(const FileAction *) FileActions;
typedef LIST(Slice) ActionTexts;

/* Appends a line of the log, given the value under the action's name. */
Status action_print(ActionKind kind, Slice text, Bytes *out, Error *err);
