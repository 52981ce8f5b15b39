/* The `delta.*` table properties. */
#pragma once

#include "delta/features.h"

#define CONSTRAINT_PREFIX "delta.constraints."

typedef enum TableProperty {
    PROPERTY_APPEND_ONLY,
    PROPERTY_AUTO_COMPACT,
    PROPERTY_TARGET_FILE_SIZE,
    PROPERTY_CHECKPOINT_INTERVAL,
    PROPERTY_STATISTICS_AS_JSON,
    PROPERTY_STATISTICS_AS_STRUCT,
    PROPERTY_INDEXED_COLUMNS,
    PROPERTY_STATISTICS_COLUMNS,
    PROPERTY_STRING_PREFIX,
    PROPERTY_TOMBSTONE_RETENTION,
    PROPERTY_TXN_RETENTION,
    PROPERTY_IN_COMMIT_TIMESTAMPS,
    PROPERTY_IN_COMMIT_TIMESTAMPS_FROM,
    PROPERTY_IN_COMMIT_TIMESTAMPS_SINCE,
    PROPERTY_CHECKPOINT_POLICY,
    PROPERTY_COMPACTION_INTERVAL,
    PROPERTY_LOG_CLEANUP,
    PROPERTY_LOG_RETENTION,
    PROPERTY_TRUNCATION_RETENTION,
    PROPERTY_PROTECTED_BEFORE,
    PROPERTY_MANIFESTS,
    PROPERTY_DELETION_VECTORS,
    PROPERTY_CHANGE_FEED,
    PROPERTY_ROW_TRACKING,
    PROPERTY_ROW_IDS_SUSPENDED,
    PROPERTY_ROW_ID_COLUMN,
    PROPERTY_ROW_VERSION_COLUMN,
    PROPERTY_READER_VERSION,
    PROPERTY_WRITER_VERSION,
    PROPERTY_MAPPING_MODE,
    PROPERTY_HIGHEST_ID,
    PROPERTY_TYPE_WIDENING,
    PROPERTY_CODEC,
} TableProperty;

/* A number, a boolean as 0 or 1, or a duration in milliseconds. A property that is missing, or
 * that another writer gave a bad value, has its default. */
int64_t property_number(const Metadata *metadata, TableProperty property);
const char *property_key(TableProperty property);
/* Whether Silt knows the key. */
bool property_exists(const char *key);
/* NULL when it is not set. */
const char *property_text(const Metadata *metadata, TableProperty property);

/* Checks what a user gave, and spells the keys as Delta does. Those that ask for a protocol go to
 * `request` and are not stored. The results borrow from `given`. What the table has
 * already, in `present`, is kept unchecked: other engines know more properties. */
Status properties_normalise(Arena *arena, const Properties *given, const Properties *present,
                            Properties *out, ProtocolRequest *request, Error *err);
/* Refuses a table whose files a reader of manifests would misread. */
Status properties_check_manifests(const Metadata *metadata, Error *err);
/* Refuses properties that rule each other out. */
Status properties_check_writer(const Metadata *metadata, Error *err);
/* Delta's own keys ignore case. */
void properties_unset(Properties *properties, const char *key);
/* The name of the CHECK constraint that a key defines, or NULL. */
const char *constraint_name(const char *key);
