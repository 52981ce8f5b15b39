/* The names of tables, kept in the warehouse folder and safe between processes. A name is a table
 * of the database `default`, and ignores case. Finding and listing make no file or folder. */
#pragma once

#include "base/arena.h"

typedef struct Catalog {
    const char *warehouse; /* from store_resolve */
} Catalog;

typedef struct CatalogEntry {
    const char *location; /* as store_resolve gives it; NULL if there is no such table */
    bool managed;         /* its files go when it is dropped */
} CatalogEntry;

Status catalog_find(const Catalog *catalog, Arena *arena, const char *name, CatalogEntry *out,
                    Error *err);
/* Appends the names, sorted and in lower case. */
Status catalog_list(const Catalog *catalog, Arena *arena, Names *out, Error *err);

/* Refuses what cannot be the name of a new table. */
Status catalog_check_name(const char *name, Error *err);
/* Makes the catalog if there is none. Before a table is written, this finds a warehouse that could
 * not take its name. */
Status catalog_prepare(const Catalog *catalog, Arena *arena, Error *err);
/* In a prepared warehouse, makes an empty folder for a managed table, which nobody else gets:
 * WAREHOUSE/name if that is free. The caller writes the table and then adds it, or else removes the
 * folder. */
Status catalog_claim_folder(const Catalog *catalog, Arena *arena, const char *name,
                            const char **out, Error *err);
/* `*added` is false if the name is taken. */
Status catalog_add(const Catalog *catalog, Arena *arena, const char *name, CatalogEntry entry,
                   bool *added, Error *err);
/* Removes the name, and then a managed table's folder. `*dropped` is false if there was none. */
Status catalog_drop(const Catalog *catalog, Arena *arena, const char *name, bool *dropped,
                    Error *err);
