/* Writing CSV text, quoted as RFC 4180 says. NULL is nothing and the empty string is "". Values
 * are spelled as CAST spells them, except that nested ones are JSON and binary ones base64. */
#pragma once

#include "column/batch.h"
#include "column/calendar.h"

Status csv_print_header(const Type *schema, Bytes *out, Error *err);
/* One line for each selected row. */
Status csv_print_lines(const Batch *batch, const TimeZone *zone, Bytes *out, Error *err);
