/* Table features: which ones a table has, and whether Silt can read and write it. */
#pragma once

#include "delta/snapshot.h"

/* From these versions on, a protocol lists its features by name. */
enum { FEATURES_READER_VERSION = 3, FEATURES_WRITER_VERSION = 7 };

/* Reading needs both checks. */
Status features_check_reader_protocol(const Protocol *protocol, Error *err);
Status features_check_reader_metadata(const Metadata *metadata, Error *err);
Status features_check_writer(const Protocol *protocol, const Metadata *metadata, Error *err);

/* What the properties delta.minReaderVersion, delta.minWriterVersion and delta.feature.* ask. */
typedef struct ProtocolRequest {
    int32_t reader_version, writer_version; /* 0 if not given */
    Names features;
} ProtocolRequest;

/* The lowest protocol that has all of `current` (NULL for a new table), of the request and of what
 * the metadata needs. Refuses to turn on a feature that Silt lacks. */
Status features_choose_protocol(Arena *arena, const Protocol *current, const Metadata *metadata,
                                const ProtocolRequest *request, Protocol *out, Error *err);
/* Whether the protocol names a feature that Silt knows, or its legacy versions imply it. */
bool protocol_has_feature(const Protocol *protocol, const char *name);
/* The lowest protocol with the features of both, which Silt can write, and no lower than `a`. */
Status features_merge(Arena *arena, const Protocol *a, const Protocol *b, Protocol *out,
                      Error *err);

bool feature_exists(const char *name);
/* These three take the name of a feature that exists. */
bool feature_is_for_readers(const char *name);
/* Whether a property or a column turns it on. */
bool feature_is_used(const char *name, const Metadata *metadata);
/* The lowest protocol with all the other features. */
Status features_remove(Arena *arena, const Protocol *protocol, const char *name, Protocol *out,
                       Error *err);

/* Whether `newer` still has every feature of `older`. */
bool features_kept(const Protocol *older, const Protocol *newer);
/* The features that a protocol names or that its legacy versions imply, sorted. */
Status protocol_feature_names(Arena *arena, const Protocol *protocol, Names *out, Error *err);
