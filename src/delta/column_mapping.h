/* Column mapping: files and the log know each field by a name and an id that never change. A
 * definition's schema carries them as Field.stored, so nothing above it has two schemas. */
#pragma once

#include "delta/snapshot.h"

typedef enum MappingMode { MAPPING_NONE, MAPPING_NAME, MAPPING_ID } MappingMode;

MappingMode mapping_mode(const Metadata *metadata);

/* Sets Field.stored throughout a schema that was read from the log. */
Status mapping_attach(Arena *arena, const Protocol *protocol, Metadata *metadata, Error *err);
/* Under mapping, names and numbers the fields that are new, and raises maxColumnId. `previous` is
 * the table's metadata so far, or NULL. */
Status mapping_complete(Arena *arena, const Metadata *previous, Metadata *metadata, Error *err);
/* For a table that turns mapping on: its files have the fields under their present names. */
Status mapping_start(Arena *arena, Metadata *metadata, Error *err);
/* For a table that turns it off, and whose files must then be rewritten. */
Status mapping_end(Arena *arena, Metadata *metadata, Error *err);
