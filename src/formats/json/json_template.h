/* A shortcut for lines that programs wrote. It expects the keys of each object in the order in
 * which they last came, though some may be left out, and writes the values straight into vectors,
 * with no tree. */
#pragma once

#include "column/builder.h"
#include "formats/json/json_infer.h"

typedef struct JsonTemplate JsonTemplate;

typedef struct JsonTemplateRequest {
    const Type *type; /* of the columns */
    const JsonOptions *options;
    const JsonEvidence *sample; /* if the type is a guess, only what this covers is taken */
    bool skips_other_keys;
    const char *refused_column; /* a line with a value for it does not fit; may be NULL */
} JsonTemplateRequest;

/* Whether a column is written into the batch's vector, and not appended to a builder. */
bool json_is_read_in_place(const JsonOptions *options, const Type *type);

/* It lives in the arena. */
Status json_template_create(Arena *arena, JsonTemplateRequest request, JsonTemplate **out,
                            Error *err);
/* `vectors` has one of `rows` rows for each column that is read in place, and else NULL. */
Status json_template_start_batch(JsonTemplate *template, Vector *const *vectors, uint32_t rows,
                                 Error *err);
/* Lets go of the vectors, which until then have `nulls` even if no row is NULL. */
void json_template_end_batch(JsonTemplate *template);
/* Reads lines off `*text`, which a NUL and MEMORY_PADDING follow, into rows `*row` up to `end_row`,
 * and stops at one that does not fit. That row may have been written to, but has no NULL. Long
 * strings in the vectors are borrowed. `builders` has one for each of the other columns, and is
 * NULL if there are none. */
Status json_template_read(JsonTemplate *template, Slice *text, VectorBuilder *const *builders,
                          uint32_t *row, uint32_t end_row, Error *err);
/* Takes the lines that fit off `*text`, for a template that reads no batch. */
Status json_template_pass(JsonTemplate *template, Slice *text, Error *err);
