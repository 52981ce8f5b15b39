/* Row tracking in the log: PROTOCOL.md, "Row Tracking". */
#pragma once

#include "delta/snapshot.h"

#define ROW_TRACKING_DOMAIN "delta.rowTracking"

/* Under a protocol with row tracking, names the two columns in which files keep row ids and commit
 * versions: as `old` (which may be NULL) does, or else anew. */
Status row_ids_name_columns(Arena *arena, const Protocol *protocol, const Metadata *old,
                            Metadata *metadata, Error *err);

/* Where a commit's text lacks the end of an add action. */
typedef struct OpenAdd {
    size_t position;
    int64_t row_count;                       /* -1 if unknown */
    int64_t base_row_id, row_commit_version; /* -1 for a file that has none yet */
} OpenAdd;
typedef LIST(OpenAdd) OpenAdds;

/* Appends `actions` with its adds completed. Under a protocol with row tracking, they take their
 * row ids above those of `base`, the version before the commit (NULL for a new table). */
Status row_ids_print_actions(Slice actions, const OpenAdds *adds, const Protocol *protocol,
                             const Snapshot *base, Bytes *out, Error *err);
