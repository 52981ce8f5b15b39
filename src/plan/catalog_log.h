/* How the catalog is stored: a map from names to lines of text, changed by atomic commits that need
 * no lock. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

/* The map at one version. It lives in an arena. */
typedef struct CatalogLog {
    Arena *arena;
    const char *warehouse;
    int64_t version;   /* 0 if nothing was ever committed */
    LIST(Slice) parts; /* the summary, and the changes after it */
    bool has_summary;
} CatalogLog;

typedef struct CatalogRecord {
    const char *name;
    Slice text; /* followed by MEMORY_PADDING */
} CatalogRecord;
typedef LIST(CatalogRecord) CatalogRecords;

/* Makes no file or folder. */
Status catalog_log_read(Arena *arena, const char *warehouse, CatalogLog *out, Error *err);
/* Empty if the name has no record. */
Slice catalog_log_find(const CatalogLog *log, const char *name);
/* The records whose names start with `prefix`, sorted. */
Status catalog_log_list(const CatalogLog *log, const char *prefix, CatalogRecords *out, Error *err);

/* Makes the catalog's folder if there is none. */
Status catalog_log_prepare(Arena *arena, const char *warehouse, Error *err);
/* `lines` are "NAME TEXT\n" to set a record and "NAME \n" to remove one, each name at most once.
 * `*committed` is false if another process made the next version first. */
Status catalog_log_commit(CatalogLog *log, Slice lines, bool *committed, Error *err);
