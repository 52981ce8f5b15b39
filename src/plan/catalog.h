/* Databases, and the tables and views in them, kept in the warehouse folder. Every change is
 * atomic, and safe between processes. A name here is in lower case: "database" or "database.table".
 * Reading makes no file or folder. */
#pragma once

#include "plan/catalog_log.h"
#include "plan/file_table.h"

#define CATALOG_NAME "spark_catalog"
#define DEFAULT_DATABASE "default"

typedef struct Catalog {
    const char *warehouse; /* from store_resolve */
} Catalog;

typedef enum CatalogKind {
    CATALOG_NOTHING,
    CATALOG_DATABASE,
    CATALOG_TABLE,
    CATALOG_VIEW,
    CATALOG_FILES, /* a table of loose files */
} CatalogKind;

/* A view's query, and what gave it its meaning when the view was made. */
typedef struct ViewQuery {
    const char *text;
    const char *database;
    const char *zone;
    bool legacy;   /* ANSI mode was off */
    Names outputs; /* the query's name for each of the view's columns */
} ViewQuery;

typedef struct CatalogEntry {
    CatalogKind kind;
    const char *name;
    const char *location; /* of a database or a table, as store_resolve gives it */
    bool managed;         /* a table whose files go when it is dropped */
    /* A table keeps its own comment and properties in its log. */
    const char *comment;
    Properties properties;
    ViewQuery query;
    FileTable files;
    const char *columns; /* of a view or of files, as CREATE TABLE would list them */
} CatalogEntry;
typedef LIST(CatalogEntry) CatalogEntries;

/* "table" of "database.table". */
static inline const char *catalog_short_name(const char *name) {
    const char *dot = strchr(name, '.');
    return dot ? dot + 1 : name;
}

/* The results live in the log's arena. An entry that is not there is zeroed. */
Status catalog_get(const CatalogLog *log, const char *name, CatalogEntry *out, Error *err);
/* The same for a database that must exist. */
Status catalog_get_database(const CatalogLog *log, const char *name, CatalogEntry *out, Error *err);
/* What a database holds, or with a NULL `database` the databases; sorted. */
Status catalog_list(const CatalogLog *log, const char *database, CatalogEntries *out, Error *err);

/* Refuses what cannot be the name of a new table or view. */
Status catalog_check_name(const char *name, Error *err);

typedef struct CatalogChange {
    CatalogLog log; /* the catalog before the change */
    Bytes lines;
    CatalogEntries dropped;
} CatalogChange;

/* Reads the log, and makes the calls below or none. It is called again, with a newer log, whenever
 * another process commits first. */
typedef StatusCode (*CatalogEdit)(void *state, CatalogChange *change, Error *err);
Status catalog_change(const Catalog *catalog, Budget *budget, CatalogEdit edit, void *state,
                      Error *err);
/* Adds or replaces an entry, which for a table or a view needs its database. */
Status change_put(CatalogChange *change, const CatalogEntry *entry, Error *err);
/* Forgets a name, and touches no files. */
Status change_forget(CatalogChange *change, const char *name, Error *err);
/* Also deletes, after the commit, a managed table's folder, or a database's if that is empty. */
Status change_drop(CatalogChange *change, const CatalogEntry *entry, Error *err);

/* ---- The steps of making a table. ---- */

/* Makes the catalog if there is none. Before a table is written, this finds a warehouse that could
 * not take its name. */
Status catalog_prepare(const Catalog *catalog, Arena *arena, Error *err);
/* In a prepared warehouse, makes an empty folder for a managed table, which nobody else gets: one
 * of its name in its database's, if that is free. The caller writes the table and then adds it, or
 * else removes the folder. */
Status catalog_claim_folder(const Catalog *catalog, Arena *arena, const char *name,
                            const char **out, Error *err);
/* Adds a table with the entry's `location` and `managed`. `*added` is false if the name is taken.
 */
Status catalog_add(const Catalog *catalog, Arena *arena, const char *name, CatalogEntry entry,
                   bool *added, Error *err);
