/* GROUP BY for more groups than the cache holds. Each key belongs to one of many small tables, and
 * rows wait until a table can take many at once. */
#pragma once

#include "exec/groups.h"

typedef struct Shards Shards;

/* `*out` stays NULL if the keys, the calls or the memory limit do not suit. */
Status shards_create(const Aggregation *aggregation, Shards **out, Error *err);
void shards_destroy(Shards **shards);

/* These three also take NULL.
 * The first judges by the ids that a batch got in a worker's table, which had `known` groups before
 * it. */
bool shards_are_worthwhile(const Shards *shards, uint32_t known, const uint32_t *ids,
                           uint32_t count);
bool shards_have_worker(const Shards *shards, size_t worker);
bool shards_are_used(const Shards *shards);

/* Workers call these two at the same time. The first takes over a worker's groups and leaves it an
 * empty table; the second takes its rows, whose `keys` are evaluated, while the shards have it. */
Status shards_join(Shards *shards, size_t worker, Groups *groups, Error *err);
Status shards_add(Shards *shards, size_t worker, Vector *const *keys, const Batch *batch,
                  Error *err);

/* Ends the adding, and takes over what any of the `workers` still has. */
Status shards_finish(Shards *shards, Groups *workers, Error *err);
/* Then gives a row for each group. */
Status shards_reader(const ExecContext *context, Shards *shards, Operator **out, Error *err);
/* In the place of those two, moves any groups to a worker's table. It also takes NULL. */
Status shards_merge(Shards *shards, Groups *into, Error *err);
