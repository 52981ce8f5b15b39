/* A table's protocol and metadata, which the snapshots between two changes share. */
#pragma once

#include "delta/snapshot.h"
#include "formats/json/json_parse.h"

typedef struct Definition {
    atomic_size_t references;
    Protocol protocol;
    Metadata metadata;
    Slice protocol_text, metadata_text; /* the JSON of the two actions */
    Positions data_columns;             /* those that are not partition columns */
    Arena arena;
} Definition;

/* Copies the texts. Refuses a protocol that Silt cannot read before it looks at the schema. */
Status definition_parse(Budget *budget, Slice protocol, Slice metadata, Definition **out,
                        Error *err);
Definition *definition_retain(Definition *definition);
void definition_release(Definition **definition);

/* A copy whose lists may be changed. It borrows the schema and the texts. */
Status metadata_copy(Arena *arena, const Metadata *metadata, Metadata *out, Error *err);

/* These append the JSON of an action, without its name. */
Status protocol_print(const Protocol *protocol, Bytes *out, Error *err);
Status metadata_print(const Metadata *metadata, Bytes *out, Error *err);
/* These append copies: of an array's strings, and of an object's scalars. */
Status names_read(Arena *arena, const Json *list, Names *out, Error *err);
Status properties_read(Arena *arena, const Json *object, Properties *out, Error *err);
/* As a JSON object of strings. */
Status properties_print(const Properties *properties, Bytes *out, Error *err);
/* Appends `,"key":"text"`, or nothing when `text` is NULL. */
Status print_text_member(const char *key, const char *text, Bytes *out, Error *err);
