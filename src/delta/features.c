/* The table of features: PROTOCOL.md, "Table Features". */
#include "delta/features.h"

#include <stdio.h>

#include "delta/field_metadata.h"
#include "delta/properties.h"
#include "delta/schema.h"

typedef enum Support {
    SUPPORT_NONE,
    SUPPORT_UNUSED, /* it asks nothing of Silt until a property or a field turns it on */
    SUPPORT_FULL,
} Support;

typedef struct Feature {
    const char *name;
    Support support;
    bool for_readers;
    int32_t legacy_writer_version; /* from which it is implied; 0 if never */
    /* What turns it on. A name that ends in a dot is a prefix. */
    const char *property;
    const char *off_value; /* of the property; any other value turns the feature on */
    const char *field_key; /* in a field's metadata */
    FieldTest needed_by;   /* a use that Silt supports, whatever `support` says */
} Feature;

static bool is_variant(const Type *parent, const Field *field, const void *context) {
    (void)parent, (void)context;
    return field->type->kind == TYPE_VARIANT;
}

static bool is_timestamp_ntz(const Type *parent, const Field *field, const void *context) {
    (void)parent, (void)context;
    return field->type->kind == TYPE_TIMESTAMP_NTZ;
}

#define SWITCH(key) .property = (key), .off_value = "false"

static const Feature FEATURES[] = {
    {.name = "appendOnly",
     .support = SUPPORT_FULL,
     .legacy_writer_version = 2,
     SWITCH("delta.appendOnly")},
    {.name = "invariants",
     .support = SUPPORT_FULL,
     .legacy_writer_version = 2,
     .field_key = FIELD_INVARIANT,
     .needed_by = field_is_not_null},
    {.name = "timestampNtz",
     .support = SUPPORT_FULL,
     .for_readers = true,
     .needed_by = is_timestamp_ntz},

    {.name = "checkConstraints",
     .support = SUPPORT_FULL,
     .legacy_writer_version = 3,
     .property = CONSTRAINT_PREFIX},
    {.name = "changeDataFeed",
     .support = SUPPORT_FULL,
     .legacy_writer_version = 4,
     SWITCH("delta.enableChangeDataFeed")},
    {.name = "generatedColumns",
     .support = SUPPORT_FULL,
     .legacy_writer_version = 4,
     .field_key = FIELD_GENERATION},
    {.name = "columnMapping",
     .support = SUPPORT_FULL,
     .for_readers = true,
     .legacy_writer_version = 5,
     .property = "delta.columnMapping.mode",
     .off_value = "none"},
    {.name = "identityColumns",
     .support = SUPPORT_FULL,
     .legacy_writer_version = 6,
     .field_key = FIELD_IDENTITY},
    {.name = "allowColumnDefaults", .support = SUPPORT_FULL, .field_key = FIELD_DEFAULT},
    {.name = "inCommitTimestamp",
     .support = SUPPORT_FULL,
     SWITCH("delta.enableInCommitTimestamps")},
    {.name = "icebergCompatV1", .support = SUPPORT_UNUSED, SWITCH("delta.enableIcebergCompatV1")},
    {.name = "icebergCompatV2", .support = SUPPORT_UNUSED, SWITCH("delta.enableIcebergCompatV2")},
    {.name = "icebergCompatV3", .support = SUPPORT_UNUSED, SWITCH("delta.enableIcebergCompatV3")},
    {.name = "checkpointProtection", .support = SUPPORT_FULL},
    {.name = "clustering", .support = SUPPORT_FULL},
    {.name = "domainMetadata", .support = SUPPORT_FULL},
    {.name = "vacuumProtocolCheck", .support = SUPPORT_FULL, .for_readers = true},

    {.name = "deletionVectors",
     .support = SUPPORT_FULL,
     .for_readers = true,
     SWITCH("delta.enableDeletionVectors")},
    {.name = "rowTracking", .support = SUPPORT_FULL, SWITCH("delta.enableRowTracking")},
    {.name = "typeWidening",
     .support = SUPPORT_FULL,
     .for_readers = true,
     SWITCH("delta.enableTypeWidening")},
    {.name = "typeWidening-preview", .support = SUPPORT_FULL, .for_readers = true},
    {.name = "v2Checkpoint",
     .support = SUPPORT_FULL,
     .for_readers = true,
     .property = "delta.checkpointPolicy",
     .off_value = "classic"},
    {.name = "variantType", .support = SUPPORT_FULL, .for_readers = true, .needed_by = is_variant},
    {.name = "variantType-preview", .support = SUPPORT_FULL, .for_readers = true},
    /* It allows shredding, and does not demand it. */
    {.name = "variantShredding",
     .support = SUPPORT_FULL,
     .for_readers = true,
     SWITCH("delta.enableVariantShredding")},
    {.name = "variantShredding-preview", .support = SUPPORT_FULL, .for_readers = true},

    {.name = "adaptiveMetadata-preview", .for_readers = true},
    {.name = "catalogManaged", .for_readers = true},
    {.name = "catalogOwned-preview", .for_readers = true},
    {.name = "collations"},
    {.name = "collations-preview"},
    {.name = "coordinatedCommits-preview"},
    {.name = "geospatial", .for_readers = true},
    {.name = "icebergWriterCompatV1"},
    {.name = "materializePartitionColumns"},
    {.name = "redirectReaderWriter-preview", .for_readers = true},
    {.name = "redirectWriterOnly-preview"},
};

/* A bit for each row of the table. */
typedef uint64_t FeatureSet;
_Static_assert(COUNT_OF(FEATURES) <= 64, "a feature set is one word");

enum { LEGACY_READER_VERSION = 2, DEFAULT_WRITER_VERSION = 2 };

#define FOR_EACH_FEATURE(feature)                                                                  \
    for (const Feature *feature = FEATURES; feature < FEATURES + COUNT_OF(FEATURES); feature++)

static FeatureSet bit_of(const Feature *feature) {
    return (FeatureSet)1 << (feature - FEATURES);
}

static const Feature *find_feature(const char *name) {
    FOR_EACH_FEATURE (feature)
        if (strcasecmp(feature->name, name) == 0)
            return feature;
    return NULL;
}

static Slice stable_name(const Feature *feature) {
    return (Slice){feature->name, strcspn(feature->name, "-")};
}

/* A feature and its `-preview`, either of which serves. */
static FeatureSet family_of(const Feature *member) {
    FeatureSet set = 0;
    FOR_EACH_FEATURE (feature)
        if (slice_equals(stable_name(feature), stable_name(member)))
            set |= bit_of(feature);
    return set;
}

static FeatureSet implied_features(int32_t reader_version, int32_t writer_version) {
    FeatureSet set = 0;
    if (writer_version >= FEATURES_WRITER_VERSION)
        return set;
    FOR_EACH_FEATURE (feature)
        if (feature->legacy_writer_version && feature->legacy_writer_version <= writer_version &&
            (!feature->for_readers || reader_version >= LEGACY_READER_VERSION))
            set |= bit_of(feature);
    return set;
}

static FeatureSet known_features(const Protocol *protocol) {
    FeatureSet set = implied_features(protocol->reader_version, protocol->writer_version);
    FOR_EACH (name, protocol->writer_features) {
        const Feature *feature = find_feature(*name);
        set |= feature ? bit_of(feature) : 0;
    }
    return set;
}

static bool has_field_key(const Type *parent, const Field *field, const void *key) {
    (void)parent;
    return field_has(field, key);
}

/* The property or the column that turns the feature on, or NULL. */
static const char *find_use(const Feature *feature, const Metadata *metadata) {
    if (feature->field_key) {
        const Field *field = schema_find(metadata->schema, has_field_key, feature->field_key);
        return field ? field->name : NULL;
    }
    if (!feature->property)
        return NULL;
    size_t length = strlen(feature->property) + !key_is_prefix(feature->property);
    FOR_EACH (property, metadata->configuration)
        if (strncasecmp(property->key, feature->property, length) == 0 &&
            (!feature->off_value || strcasecmp(property->value, feature->off_value) != 0))
            return property->key;
    return NULL;
}

static Status refuse_use(const Feature *feature, const char *use, ErrorClass error_class,
                         Error *err) {
    return error_set(err, error_class,
                     "the %s `%s` turns on the table feature %s, which Silt does not support",
                     feature->field_key ? "column" : "property", use, feature->name);
}

static Status check_uses(const Metadata *metadata, bool for_readers, ErrorClass error_class,
                         Error *err) {
    FOR_EACH_FEATURE (feature) {
        if (feature->support != SUPPORT_UNUSED || feature->for_readers != for_readers)
            continue;
        const char *use = find_use(feature, metadata);
        if (use)
            return refuse_use(feature, use, error_class, err);
    }
    return STATUS_OK;
}

static Status check_listed(const Names *names, const char *role, ErrorClass error_class,
                           Error *err) {
    char lacking[ERROR_MESSAGE_BYTES / 2] = "";
    FOR_EACH (name, *names) {
        const Feature *feature = find_feature(*name);
        size_t used = strlen(lacking);
        if (!feature || feature->support == SUPPORT_NONE)
            snprintf(lacking + used, sizeof lacking - used, "%s \"%s\"", used ? "," : "", *name);
    }
    if (lacking[0])
        return error_set(err, error_class,
                         "the table needs %s features that Silt does not support:%s", role,
                         lacking);
    return STATUS_OK;
}

static Status check_version(int32_t version, int32_t highest, const char *role, Error *err) {
    if (version > highest)
        return error_set(err, ERR_DELTA_INVALID_PROTOCOL_VERSION,
                         "the table needs %s version %d, and Silt supports up to %d", role, version,
                         highest);
    return STATUS_OK;
}

Status features_check_reader_protocol(const Protocol *protocol, Error *err) {
    TRY(check_version(protocol->reader_version, FEATURES_READER_VERSION, "reader", err));
    return check_listed(&protocol->reader_features, "reader",
                        ERR_DELTA_UNSUPPORTED_FEATURES_FOR_READ, err);
}

Status features_check_reader_metadata(const Metadata *metadata, Error *err) {
    return check_uses(metadata, true, ERR_DELTA_UNSUPPORTED_FEATURES_FOR_READ, err);
}

Status features_check_writer(const Protocol *protocol, const Metadata *metadata, Error *err) {
    TRY(check_version(protocol->writer_version, FEATURES_WRITER_VERSION, "writer", err));
    TRY(check_listed(&protocol->writer_features, "writer", ERR_DELTA_UNSUPPORTED_FEATURES_FOR_WRITE,
                     err));
    return check_uses(metadata, false, ERR_DELTA_UNSUPPORTED_FEATURES_FOR_WRITE, err);
}

static Status add_needed(const Metadata *metadata, FeatureSet *set, Error *err) {
    FOR_EACH_FEATURE (feature) {
        const char *use = find_use(feature, metadata);
        if (use && feature->support != SUPPORT_FULL)
            return refuse_use(feature, use, ERR_DELTA_UNSUPPORTED_FEATURES_IN_CONFIG, err);
        if (!(*set & family_of(feature)) &&
            (use ||
             (feature->needed_by && schema_find(metadata->schema, feature->needed_by, NULL))))
            *set |= bit_of(feature);
    }
    return STATUS_OK;
}

static Status add_requested(const Names *names, FeatureSet *set, Error *err) {
    FOR_EACH (name, *names) {
        const Feature *feature = find_feature(*name);
        if (!feature || (feature->support != SUPPORT_FULL && !feature->needed_by))
            return error_set(err, ERR_DELTA_UNSUPPORTED_FEATURES_IN_CONFIG,
                             "the property `delta.feature.%s` asks for a table feature that Silt "
                             "does not support",
                             *name);
        *set |= bit_of(feature);
    }
    return STATUS_OK;
}

static bool find_legacy_protocol(FeatureSet set, Protocol *out) {
    for (int32_t writer = 1; writer < FEATURES_WRITER_VERSION; writer++) {
        for (int32_t reader = 1; reader <= LEGACY_READER_VERSION; reader++) {
            *out = (Protocol){.reader_version = reader, .writer_version = writer};
            if (implied_features(reader, writer) == set)
                return true;
        }
    }
    return false;
}

static Status list_features(Arena *arena, FeatureSet set, Protocol *out, Error *err) {
    *out = (Protocol){.reader_version = 1, .writer_version = FEATURES_WRITER_VERSION};
    FOR_EACH_FEATURE (feature) {
        if (!(set & bit_of(feature)))
            continue;
        TRY(LIST_PUSH(arena, out->writer_features, feature->name, err));
        if (feature->for_readers) {
            int32_t version =
                feature->legacy_writer_version ? LEGACY_READER_VERSION : FEATURES_READER_VERSION;
            out->reader_version = MAX(out->reader_version, version);
            TRY(LIST_PUSH(arena, out->reader_features, feature->name, err));
        }
    }
    return STATUS_OK;
}

Status features_choose_protocol(Arena *arena, const Protocol *current, const Metadata *metadata,
                                const ProtocolRequest *request, Protocol *out, Error *err) {
    int32_t writer_version = request->writer_version;
    if (!writer_version && !current)
        writer_version = DEFAULT_WRITER_VERSION;
    FeatureSet present = current ? known_features(current) : 0;
    FeatureSet set = present | implied_features(request->reader_version, writer_version);
    TRY(add_requested(&request->features, &set, err));
    TRY(add_needed(metadata, &set, err));
    if (set & bit_of(find_feature("rowTracking")))
        set |= bit_of(find_feature("domainMetadata"));
    if (current && set == present) {
        *out = *current;
        return STATUS_OK;
    }
    bool lists_features = current && current->writer_version == FEATURES_WRITER_VERSION;
    if (lists_features || !find_legacy_protocol(set, out))
        TRY(list_features(arena, set, out, err));
    if (current)
        out->reader_version = MAX(out->reader_version, current->reader_version);
    return STATUS_OK;
}

bool protocol_has_feature(const Protocol *protocol, const char *name) {
    const Feature *feature = find_feature(name);
    return feature && known_features(protocol) & family_of(feature);
}

Status features_merge(Arena *arena, const Protocol *a, const Protocol *b, Protocol *out,
                      Error *err) {
    FeatureSet set = known_features(a) | known_features(b);
    if (set == known_features(a)) {
        *out = *a;
        return STATUS_OK;
    }
    bool lists_features = MAX(a->writer_version, b->writer_version) == FEATURES_WRITER_VERSION;
    if (lists_features || !find_legacy_protocol(set, out))
        TRY(list_features(arena, set, out, err));
    out->reader_version = MAX(out->reader_version, a->reader_version);
    return STATUS_OK;
}

Status features_remove(Arena *arena, const Protocol *protocol, const char *name, Protocol *out,
                       Error *err) {
    FeatureSet set = known_features(protocol) & ~family_of(find_feature(name));
    return find_legacy_protocol(set, out) ? STATUS_OK : list_features(arena, set, out, err);
}

bool feature_exists(const char *name) {
    return find_feature(name) != NULL;
}

bool feature_is_for_readers(const char *name) {
    return find_feature(name)->for_readers;
}

bool feature_is_used(const char *name, const Metadata *metadata) {
    return find_use(find_feature(name), metadata) != NULL;
}

bool features_kept(const Protocol *older, const Protocol *newer) {
    return (known_features(older) & ~known_features(newer)) == 0;
}

Status protocol_feature_names(Arena *arena, const Protocol *protocol, Names *out, Error *err) {
    FeatureSet implied = implied_features(protocol->reader_version, protocol->writer_version);
    *out = (Names){0};
    FOR_EACH_FEATURE (feature)
        if (implied & bit_of(feature))
            TRY(LIST_PUSH(arena, *out, feature->name, err));
    if (protocol->writer_version >= FEATURES_WRITER_VERSION)
        FOR_EACH (name, protocol->writer_features)
            TRY(LIST_PUSH(arena, *out, *name, err));
    names_sort(out);
    return STATUS_OK;
}
