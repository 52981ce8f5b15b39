/* The commands about databases, views and the names of tables. None is called under EXPLAIN. */
#pragma once

#include "commands/command.h"

Status command_create_database(Command *command, Error *err);
Status command_alter_database(Command *command, Error *err);
Status command_drop_database(Command *command, Error *err);
Status command_describe_database(Command *command, Error *err);
Status command_use(Command *command, Error *err);
Status command_use_catalog(Command *command, Error *err);

Status command_create_view(Command *command, Error *err);
Status command_drop(Command *command, Error *err);
Status command_alter_view(Command *command, Error *err);
Status command_rename(Command *command, Error *err);
Status command_refresh(Command *command, Error *err);

Status command_show_catalogs(Command *command, Error *err);
Status command_show_databases(Command *command, Error *err);
Status command_show_current(Command *command, Error *err);
Status command_show_tables(Command *command, Error *err); /* and VIEWS */
Status command_show_columns(Command *command, Error *err);
Status command_show_properties(Command *command, Error *err);
Status command_show_partitions(Command *command, Error *err);
Status command_show_create(Command *command, Error *err);

/* ---- What they share. ---- */

/* A statement's edit of one name in the catalog. */
typedef struct NameEdit {
    const AstStatement *ast;
    const char *name;
    CatalogEntry entry; /* what the name means in `change` */
    CatalogChange *change;
    const void *state;
} NameEdit;
typedef StatusCode (*NameEditor)(NameEdit *edit, Error *err);

/* Calls `editor` as catalog_change says. */
Status edit_name(Command *command, const char *name, NameEditor editor, const void *state,
                 Error *err);
/* Puts the entry back, with the properties that the statement sets and removes. */
Status edit_properties(NameEdit *edit, Error *err);

/* The database that the statement names, or else the current one. It must exist. */
Status command_find_database(Command *command, CatalogEntry *out, Error *err);
bool names_the_catalog(const AstName *name);

/* What the session will know a new temporary view by. */
Status new_temporary_name(Statement *statement, const AstName *name, bool is_global, bool may_exist,
                          const char **out, Error *err);
Status fail_not_view(const AstName *name, Error *err);
Status fail_temporary_view(const AstName *name, Error *err);

/* Among the properties that are shown, though no table stores it. */
#define CLUSTERING_PROPERTY "clusteringColumns"

/* Whatever a name may mean after FROM. */
typedef struct Relation {
    const Type *schema;
    const View *temporary; /* or NULL */
    Table table;           /* has a snapshot for a Delta table, and an entry for a stored view */
    Properties properties; /* as Spark shows them, sorted */
} Relation;
Status relation_open(Statement *statement, const AstName *name, Relation *out, Error *err);
/* "spark_catalog.default.t", or "delta.`path`". */
Status table_full_name(Arena *arena, const Table *table, const char **out, Error *err);
/* As Spark shows one: "file:/path". */
Status location_uri(Arena *arena, const char *location, const char **out, Error *err);
