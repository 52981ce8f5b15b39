/* What a transaction has gathered: transaction.c and transaction_files.c fill it, and publish.c
 * commits it. */
#pragma once

#include <pthread.h>

#include "base/system.h"
#include "delta/conflicts.h"
#include "delta/row_ids.h"
#include "delta/state.h"
#include "delta/statistics.h"
#include "delta/transaction.h"

struct Transaction {
    DeltaLog *log;
    Snapshot *snapshot;     /* that it read; NULL for a new table */
    Definition *definition; /* that it writes under */
    Definition *agreed;     /* see transaction_join */
    bool changes_metadata;
    IndexedFields indexed_fields;
    char id[UUID_TEXT_BYTES];
    FileAction labels; /* its tags and clustering provider go on each new file */
    bool keeps_files;  /* it has committed, or may have */
    bool has_warning;
    Error warning;

    pthread_mutex_t lock; /* over the rest */
    Footprint footprint;
    Bytes actions; /* the lines of the commit, but for commitInfo, protocol and metaData */
    OpenAdds adds; /* in `actions` */
    ChangeTotals totals;
    FileSizes written_sizes;
    PartitionValues written_partitions;
    OutputFile *sent[32]; /* a ring of the files that may still be on their way */
    size_t sent_count;
    Names files;   /* the locations of new files */
    Names folders; /* those that hold them, up to the table's */
    KeySet known_folders;
    Arena arena;
};

/* Adds the file to one of the footprint's sets. Under the lock. */
Status transaction_remember_file(Transaction *transaction, KeySet *set, Slice path, bool *is_new,
                                 Error *err);
/* Counts a new data file's size and partition. Under the lock. */
Status transaction_note_written(Transaction *transaction, const Value *partition_values,
                                int64_t size_bytes, Error *err);
/* Makes the new files and their folders durable. */
Status transaction_sync_files(Transaction *transaction, Error *err);

/* What follows the commit `text` on `base`. None of it is needed for the commit to stand. */
void transaction_follow_commit(Transaction *transaction, const Operation *operation,
                               const Snapshot *base, Slice text);
