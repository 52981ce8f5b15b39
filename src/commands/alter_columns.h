/* A change of a table's columns, which alter_columns.c makes and alter_history.c describes. */
#pragma once

#include "commands/alter.h"
#include "commands/draft.h"
#include "commands/row_rules.h"

typedef struct ColumnChange {
    Alteration *alteration;
    Arena *arena;
    Error *err;
    Draft schema;
    RowRules rules; /* as they were; bound when first needed */

    /* The column in hand. */
    const AstColumnChange *ast;
    Draft *parent, *column; /* either is NULL if there is no such thing */
    bool is_in_collection;  /* an array or a map lies above it */
} ColumnChange;

/* Takes that column in hand. */
void column_change_locate(ColumnChange *change, const AstColumnChange *ast);
/* Fails unless the column in hand exists. */
Status column_change_require(const ColumnChange *change);
/* Sets the operation's parameters, once the change is made. */
Status column_change_describe(ColumnChange *change);
