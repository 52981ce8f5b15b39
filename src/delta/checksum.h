/* Version checksums: N.crc states the size of the table at version N. */
#pragma once

#include "delta/snapshot.h"

typedef struct TableSize {
    int64_t files, bytes;
} TableSize;

void table_size_add(TableSize *size, const FileAction *file);

/* False if the version has no checksum that can be read. */
bool checksum_read(Budget *budget, const char *table, int64_t version, TableSize *out);
/* Counts the live files by replaying the log. */
Status checksum_measure(const Snapshot *snapshot, TableSize *out, Error *err);
Status checksum_write(const Snapshot *snapshot, TableSize size, const char *transaction_id,
                      Error *err);
/* Refuses a log whose replay gave `size`, if its checksum says otherwise. */
Status checksum_verify(const Snapshot *snapshot, TableSize size, Error *err);
