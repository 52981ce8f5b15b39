/* One change to a table: it reads a snapshot, writes files, and commits once. If it loses the race
 * for a version it checks the winners for conflicts, and tries the next. */
#pragma once

#include "column/bounds.h"
#include "delta/snapshot.h"
#include "store/store.h"

typedef struct Transaction Transaction;

/* `snapshot` is the log's latest, or NULL to create the table. Refuses a table that needs a writer
 * feature that Silt lacks, by its name. The log outlives the transaction. */
Status transaction_begin(DeltaLog *log, Snapshot *snapshot, Transaction **out, Error *err);
/* Deletes the files that it wrote, unless it committed or may have. */
void transaction_destroy(Transaction **transaction);

/* Checks and copies the schema, partitioning and properties of a new or changed table, and raises
 * the protocol to the lowest that they need. It fills in `id`, and `created_millis` if that is 0.
 */
Status transaction_set_metadata(Transaction *transaction, const Metadata *metadata, Error *err);
/* Takes a protocol and metadata that some version of a table has had, as they are but for `id`. */
Status transaction_adopt_definition(Transaction *transaction, const Protocol *protocol,
                                    const Metadata *metadata, Error *err);
/* For dropping a feature: any other commit in the meantime is a conflict. */
void transaction_exclude_others(Transaction *transaction);
/* Raises the protocol, if need be, so that it has a feature. The metadata is set. */
Status transaction_require_feature(Transaction *transaction, const char *name, Error *err);
const Protocol *transaction_protocol(const Transaction *transaction);
const Metadata *transaction_metadata(const Transaction *transaction);
/* NULL for a new table. */
Snapshot *transaction_snapshot(const Transaction *transaction);

/* snapshot_select_files, remembered for conflict detection. A transaction that never calls this
 * and removes nothing is a blind append. The query's contents must outlive the commit. */
Status transaction_read_files(Transaction *transaction, const FileQuery *query, Arena *arena,
                              FileSelection *out, Error *err);
/* Records the version with the commit, and conflicts with another writer of this application. */
Status transaction_set_app_version(Transaction *transaction, const char *app_id, int64_t version,
                                   Error *err);
/* The same, dated so far ahead that no engine's delta.setTransactionRetentionDuration ends it. */
Status transaction_set_lasting_app_version(Transaction *transaction, const char *app_id,
                                           int64_t version, Error *err);

/* Sets a domain's configuration, or with NULL removes the domain, and conflicts with another
 * writer of that domain. It requires the feature domainMetadata. */
Status transaction_set_domain(Transaction *transaction, const char *domain,
                              const char *configuration, Error *err);
/* Says, before any file is added or removed, that the transaction only moves rows between files.
 * Its actions have dataChange false, so an append-only table takes it, and it does not conflict
 * with appends. */
void transaction_keep_rows(Transaction *transaction);
/* Gives these tags and this clustering provider (or NULL) to the files that are added from now on.
 */
Status transaction_label_files(Transaction *transaction, const Properties *tags,
                               const char *clustering_provider, Error *err);

/* ---- These are thread-safe, up to the totals. ---- */

/* Names a new data file in the folder of its partition; the name lives as long as the
 * transaction. The commit syncs the folders. `suffix` is like ".snappy.parquet". */
Status transaction_new_file(Transaction *transaction, const Value *partition_values,
                            const char *suffix, const char **location, Error *err);
/* Likewise, for a file of the change data feed. */
Status transaction_new_change_file(Transaction *transaction, const Value *partition_values,
                                   const char *suffix, const char **location, Error *err);
/* Likewise, for deletion vectors. `*name` is their descriptors' text. */
Status transaction_new_vector_file(Transaction *transaction, Slice *name, const char **location,
                                   Error *err);

typedef struct WrittenFile {
    const char *location; /* from transaction_new_file; the file is synced */
    uint64_t size_bytes;
    int64_t row_count;
    const Value *partition_values; /* an empty string is stored as NULL */
    const ColumnSummary *columns;  /* one for each column that is not a partition column */
} WrittenFile;
/* The add action for a file that may lie anywhere, in `arena`. Without `columns` it has no
 * statistics. */
Status transaction_describe_file(const Transaction *transaction, const WrittenFile *file,
                                 Arena *arena, FileAction **out, Error *err);
/* A file of the change data feed gets a cdc action. */
Status transaction_add_file(Transaction *transaction, const WrittenFile *file, Error *err);
/* Takes a new file that is all written, and ends it. The commit waits until it is durable. */
Status transaction_take_output(Transaction *transaction, OutputFile **file, Error *err);
/* Replaces the deletion vector of a file, which has its action and `row_count` rows. */
Status transaction_set_vector(Transaction *transaction, const DataFile *file, int64_t row_count,
                              const DeletionVector *vector, Error *err);
/* Refused for an append-only table. */
Status transaction_remove_file(Transaction *transaction, const DataFile *file, Error *err);
/* Adds a file that is already there, or removes one, as the action says but for dataChange. */
Status transaction_put_action(Transaction *transaction, const FileAction *file, Error *err);

/* The partition values of the files that were added, file after file. */
typedef LIST(Value) PartitionValues;
PartitionValues transaction_written_partitions(const Transaction *transaction);

typedef struct ChangeTotals {
    int64_t added_files, added_bytes, added_rows;
    int64_t removed_files, removed_bytes; /* a file that only gets a new vector is in neither */
    int64_t change_files, change_bytes;
    int64_t added_vectors, removed_vectors, updated_vectors; /* an updated one is in all three */
} ChangeTotals;
ChangeTotals transaction_totals(const Transaction *transaction);
/* The bytes of each data file that it wrote, in no order that matters. */
typedef LIST(int64_t) FileSizes;
FileSizes transaction_written_sizes(const Transaction *transaction);

typedef enum ChecksumPolicy {
    CHECKSUM_AS_BEFORE, /* write one if the version before has one */
    CHECKSUM_ALWAYS,
    CHECKSUM_NEVER,
} ChecksumPolicy;

/* Refuses an append-only table, as the removal of any of its rows would. */
Status transaction_check_removable(const Transaction *transaction, Error *err);

/* What DESCRIBE HISTORY shows, and how to commit. */
typedef struct Operation {
    const char *name;
    Properties parameters, metrics;
    const char *user_metadata; /* or NULL */
    ChecksumPolicy checksum;
} Operation;

/* Durable on return. Then it writes the checksum, checkpoint and manifests that are due, and cleans
 * the log; if any of that fails, the commit stands. */
Status transaction_commit(Transaction *transaction, const Operation *operation, Error *err);
/* After the commit: why the manifests are stale, or NULL. */
const Error *transaction_warning(const Transaction *transaction);
