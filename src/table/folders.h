/* The files below a folder, with the partition values in Hive's `name=value` folders. */
#pragma once

#include "delta/snapshot.h"

typedef LIST(DataFile) DataFiles;

typedef struct FolderTree {
    DataFiles files;
    LIST(Properties) partitions; /* of each file, unescaped; a NULL value is NULL */
} FolderTree;

/* `root` is resolved, and may be one file. Hidden and empty files are left out. A Delta table, and
 * a subfolder that is no partition, are refused. */
Status folder_tree_list(Arena *arena, const char *root, FolderTree *out, Error *err);
/* The partition columns, with the types that Spark infers from their values. */
Status folder_tree_infer(Arena *arena, const FolderTree *tree, Fields *out, Error *err);
/* Gives each file its values of these columns, which its folders must name in this order. */
Status folder_tree_parse(Arena *arena, FolderTree *tree, Fields columns, const TimeZone *zone,
                         Error *err);
/* A column that the files have too keeps its place, and the others follow. */
Status folder_tree_schema(Arena *arena, const Type *stored, Fields columns, const Type **schema,
                          Positions *positions, Error *err);
