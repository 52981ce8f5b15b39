/* Writing JSON text. */
#pragma once

#include "column/text.h"
#include "formats/files/line_print.h"
#include "formats/json/json_options.h"

/* An array of strings. */
Status json_print_names(Names names, Bytes *out, Error *err);
/* As Spark's to_json spells it, but with NULL fields present and microseconds kept. */
Status json_print_row(const Vector *vector, uint32_t row, const TimeZone *zone, Bytes *out,
                      Error *err);
Status json_print_real(double real, Bytes *out, Error *err);
/* An object on each line, as Spark's to_json spells it or, without options, json_print_row.
 * Borrows the options, and lives in the arena. */
Status json_line_style(Arena *arena, const Type *schema, const TimeZone *zone,
                       const JsonOptions *spark, Slice line_end, LineStyle *out, Error *err);
