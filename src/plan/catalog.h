/* The names of tables, kept in the warehouse folder and safe between processes. A name is a table
 * of the database `default`, and ignores case. Only catalog_add makes files or folders. */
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
