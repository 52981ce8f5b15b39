/* Values to text and back, as Spark's CAST does it. Casts, CSV, JSON, partition values and
 * statistics all come here. `zone` matters only for TIMESTAMP. */
#pragma once

#include "column/calendar.h"
#include "column/vector.h"

/* False if the text is no value of the type, or does not fit it. Not for nested types.
 * A string is borrowed from `text`. */
bool text_parse(const Type *type, Slice text, const TimeZone *zone, Value *out);

/* The same with the type chosen once: writes one element of a vector's `values`. */
typedef bool (*TextParser)(const Type *type, Slice text, const TimeZone *zone, void *out);
TextParser text_parser(const Type *type);

/* Appends a value that is not NULL: "1.0E10", "2024-03-01 08:59:59.5", "-0.500". */
Status text_print(const Type *type, Value value, const TimeZone *zone, Bytes *out, Error *err);
/* As Java's BigDecimal does: with an exponent, "1.5E-7" or "0E-10", if it starts with as many
 * zeros after the point as JAVA_PLAIN_SCALE. */
enum { JAVA_PLAIN_SCALE = 6 };
Status text_print_java_decimal(const Type *type, Value value, Bytes *out, Error *err);
/* Any type; a NULL is "null": "[a, null]", "{k -> 7}", "{1, x}". */
Status text_print_row(const Vector *vector, uint32_t row, const TimeZone *zone, Bytes *out,
                      Error *err);
/* ISO 8601 with 3 or 6 `fraction_digits`, cut downwards: "2024-03-01T08:59:59.500Z". TIMESTAMP
 * ends in "Z" or the zone's offset, and TIMESTAMP_NTZ in nothing. */
Status text_print_iso_timestamp(const Type *type, int64_t micros, const TimeZone *zone,
                                int fraction_digits, Bytes *out, Error *err);
/* As a SQL literal, for plans and messages: 'it\'s', DATE '2024-03-01', 1.5D, NULL. */
Status text_print_literal(const Type *type, Value value, const TimeZone *zone, Bytes *out,
                          Error *err);

Status text_print_base64(Slice bytes, Bytes *out, Error *err);
/* Appends the bytes. As MIME says, what is no digit is passed over. */
Status text_parse_base64(Slice text, Bytes *out, bool *is_valid, Error *err);

/* Quoted and escaped. A byte that is not UTF-8 becomes U+FFFD. */
Status json_print_string(Slice text, Bytes *out, Error *err);

bool text_is_utf8(Slice text);
