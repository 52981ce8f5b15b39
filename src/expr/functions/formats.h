/* What the functions that read and write a format's text share. For each of them, the variant is
 * where its options may stand. */
#pragma once

#include "expr/function.h"

/* Checks that the options are a constant map of strings. */
Status bind_format_options(Binding *binding);
Status read_format_options(Arena *arena, const Expr *call, size_t index, Properties *out,
                           Error *err);
/* Appends a type as schema_of_json spells it. */
Status call_append_schema(Call *call, const Type *type);
/* Refuses a text that is not a constant, or is NULL. */
Status bind_sample_text(Binding *binding);
/* The whole binder of schema_of_csv and schema_of_xml. */
Status bind_schema_of_record(Binding *binding);
/* For from_csv and from_xml, whose second argument is a NULL of the type that the schema names. */
Status bind_record_schema(Binding *binding);
