/* A column of JSON documents to a column of rows. Flat objects that programs wrote take
 * the template's shortcut, and json_rows_append reads the rest. */
#pragma once

#include "formats/json/json_rows.h"

/* One thread at a time. It lives in the arena, and borrows the type and the options. */
typedef struct JsonDocuments JsonDocuments;

Status json_documents_create(Arena *arena, const Type *type, const JsonOptions *options,
                             JsonDocuments **out, Error *err);
/* The result has `count` rows, of which `rows` are read. A NULL gives a NULL. */
Status json_documents_read(JsonDocuments *documents, const Vector *texts, Selection rows,
                           uint32_t count, Vector **out, Error *err);
