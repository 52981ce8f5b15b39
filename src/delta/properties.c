/* The table of properties. What turns on a table feature is in features.c. */
#include "delta/properties.h"

#include <stdlib.h>

#include "column/text.h"
#include "delta/column_mapping.h"
#include "store/session.h"

typedef enum ValueKind {
    VALUE_BOOLEAN,
    VALUE_NUMBER,
    VALUE_DURATION,
    VALUE_SIZE,
    VALUE_TEXT
} ValueKind;

typedef struct PropertyRule {
    const char *key;
    ValueKind kind;
    int64_t fallback;
    int64_t least, most; /* of a number */
    const char *choices; /* of a text, as ",a,b,"; NULL for any */
} PropertyRule;

#define DAY_MILLIS INT64_C(86400000)
#define BOOLEAN(name, value)                                                                       \
    { .key = (name), .kind = VALUE_BOOLEAN, .fallback = (value) }
#define NUMBER(name, value, low, high)                                                             \
    { .key = (name), .kind = VALUE_NUMBER, .fallback = (value), .least = (low), .most = (high) }
#define DURATION(name, value)                                                                      \
    { .key = (name), .kind = VALUE_DURATION, .fallback = (value) }
#define TEXT(name, allowed)                                                                        \
    { .key = (name), .kind = VALUE_TEXT, .choices = (allowed) }

static const PropertyRule RULES[] = {
    [PROPERTY_APPEND_ONLY] = BOOLEAN("delta.appendOnly", false),
    [PROPERTY_AUTO_COMPACT] = BOOLEAN("delta.autoOptimize.autoCompact", false),
    [PROPERTY_TARGET_FILE_SIZE] = {.key = "delta.targetFileSize", .kind = VALUE_SIZE},
    [PROPERTY_CHECKPOINT_INTERVAL] = NUMBER("delta.checkpointInterval", 10, 1, INT32_MAX),
    [PROPERTY_STATISTICS_AS_JSON] = BOOLEAN("delta.checkpoint.writeStatsAsJson", true),
    [PROPERTY_STATISTICS_AS_STRUCT] = BOOLEAN("delta.checkpoint.writeStatsAsStruct", false),
    [PROPERTY_INDEXED_COLUMNS] = NUMBER("delta.dataSkippingNumIndexedCols", 32, -1, INT32_MAX),
    [PROPERTY_STATISTICS_COLUMNS] = TEXT("delta.dataSkippingStatsColumns", NULL),
    [PROPERTY_STRING_PREFIX] = NUMBER("delta.dataSkippingStringPrefixLength", 32, 0, INT32_MAX),
    [PROPERTY_TOMBSTONE_RETENTION] = DURATION("delta.deletedFileRetentionDuration", 7 * DAY_MILLIS),
    [PROPERTY_TXN_RETENTION] = DURATION("delta.setTransactionRetentionDuration", -1),
    [PROPERTY_IN_COMMIT_TIMESTAMPS] = BOOLEAN("delta.enableInCommitTimestamps", false),
    [PROPERTY_IN_COMMIT_TIMESTAMPS_FROM] =
        NUMBER("delta.inCommitTimestampEnablementVersion", 0, 0, INT64_MAX),
    [PROPERTY_IN_COMMIT_TIMESTAMPS_SINCE] =
        NUMBER("delta.inCommitTimestampEnablementTimestamp", 0, 0, INT64_MAX),
    [PROPERTY_CHECKPOINT_POLICY] = TEXT("delta.checkpointPolicy", ",classic,v2,"),
    [PROPERTY_COMPACTION_INTERVAL] = NUMBER("delta.logCompactionInterval", 0, 2, INT32_MAX),
    [PROPERTY_LOG_CLEANUP] = BOOLEAN("delta.enableExpiredLogCleanup", true),
    [PROPERTY_LOG_RETENTION] = DURATION("delta.logRetentionDuration", 30 * DAY_MILLIS),
    [PROPERTY_TRUNCATION_RETENTION] =
        DURATION("delta.dropFeatureTruncateHistory.retentionDuration", DAY_MILLIS),
    [PROPERTY_PROTECTED_BEFORE] =
        NUMBER("delta.requireCheckpointProtectionBeforeVersion", 0, 0, INT64_MAX),
    [PROPERTY_MANIFESTS] = BOOLEAN("delta.compatibility.symlinkFormatManifest.enabled", false),
    [PROPERTY_DELETION_VECTORS] = BOOLEAN("delta.enableDeletionVectors", false),
    [PROPERTY_CHANGE_FEED] = BOOLEAN("delta.enableChangeDataFeed", false),
    [PROPERTY_ROW_TRACKING] = BOOLEAN("delta.enableRowTracking", false),
    [PROPERTY_ROW_IDS_SUSPENDED] = BOOLEAN("delta.rowTrackingSuspended", false),
    [PROPERTY_ROW_ID_COLUMN] = TEXT("delta.rowTracking.materializedRowIdColumnName", NULL),
    [PROPERTY_ROW_VERSION_COLUMN] =
        TEXT("delta.rowTracking.materializedRowCommitVersionColumnName", NULL),
    [PROPERTY_READER_VERSION] = NUMBER("delta.minReaderVersion", 0, 1, FEATURES_READER_VERSION),
    [PROPERTY_WRITER_VERSION] = NUMBER("delta.minWriterVersion", 0, 1, FEATURES_WRITER_VERSION),
    [PROPERTY_MAPPING_MODE] = TEXT("delta.columnMapping.mode", ",none,name,id,"),
    [PROPERTY_HIGHEST_ID] = NUMBER("delta.columnMapping.maxColumnId", 0, 0, INT32_MAX),
    [PROPERTY_TYPE_WIDENING] = BOOLEAN("delta.enableTypeWidening", false),
    [PROPERTY_CODEC] =
        TEXT("delta.parquet.compression.codec", ",uncompressed,none,snappy,gzip,lz4,lz4_raw,zstd,"),
    TEXT("delta.isolationLevel", ",Serializable,"),

    /* These may only be off. */
    BOOLEAN("delta.enableIcebergCompatV1", false),
    BOOLEAN("delta.enableIcebergCompatV2", false),
    BOOLEAN("delta.enableVariantShredding", false),

    /* Upkeep that is optional for every writer: kept for the engines that do it. */
    BOOLEAN("delta.autoOptimize", false),
    BOOLEAN("delta.autoOptimize.optimizeWrite", false),
    DURATION("delta.checkpointRetentionDuration", 2 * DAY_MILLIS),
    BOOLEAN("delta.enableFullRetentionRollback", true),
    DURATION("delta.sampleRetentionDuration", 7 * DAY_MILLIS),
    BOOLEAN("delta.randomizeFilePrefixes", false),
    NUMBER("delta.randomPrefixLength", 2, 1, INT32_MAX),
};

static Slice take_word(const char **text) {
    *text += strspn(*text, " \t\n");
    Slice word = {*text, strcspn(*text, " \t\n")};
    *text += word.size;
    return word;
}

static double unit_millis(Slice unit) {
    static const struct {
        const char *name;
        double millis;
    } UNITS[] = {{"microsecond", 0.001},  {"millisecond", 1}, {"second", 1000},
                 {"minute", 60000},       {"hour", 3600000},  {"day", DAY_MILLIS},
                 {"week", 7 * DAY_MILLIS}};
    if (unit.size && (unit.data[unit.size - 1] | 0x20) == 's')
        unit.size--;
    for (size_t i = 0; i < COUNT_OF(UNITS); i++)
        if (slice_is_word(unit, UNITS[i].name))
            return UNITS[i].millis;
    return 0;
}

/* "interval 1 week 2 days"; months and years have no fixed length. */
static bool parse_duration(const char *text, int64_t *out) {
    Slice word = take_word(&text);
    if (slice_is_word(word, "interval"))
        word = take_word(&text);
    double total = 0;
    do {
        Value count;
        double unit = unit_millis(take_word(&text));
        if (unit == 0 || !text_parse(type_simple(TYPE_DOUBLE), word, NULL, &count))
            return false;
        total += count.real * unit;
        word = take_word(&text);
    } while (word.size);
    bool is_valid = total >= 0 && total < 1e16;
    *out = is_valid ? (int64_t)total : 0;
    return is_valid;
}

/* "1048576", "64m" or "1gb", in bytes. */
static bool parse_size(const char *text, int64_t *out) {
    static const char *const UNITS[] = {"", "b", "k", "kb", "m", "mb", "g", "gb"};
    char *unit;
    int64_t count = strtoll(text, &unit, 10);
    for (size_t i = 0; count > 0 && i < COUNT_OF(UNITS); i++)
        if (strcasecmp(unit, UNITS[i]) == 0)
            return !__builtin_mul_overflow(count, INT64_C(1) << (i / 2 * 10), out);
    return false;
}

static bool is_choice(const char *choices, const char *text) {
    size_t size = strlen(text);
    for (const char *comma = choices; comma[1]; comma = strchr(comma + 1, ','))
        if (strcspn(comma + 1, ",") == size && strncasecmp(comma + 1, text, size) == 0)
            return true;
    return false;
}

static bool parse_value(const PropertyRule *rule, const char *text, int64_t *out) {
    char *end;
    *out = 0;
    switch (rule->kind) {
    case VALUE_BOOLEAN:
        *out = strcasecmp(text, "true") == 0;
        return *out || strcasecmp(text, "false") == 0;
    case VALUE_NUMBER:
        *out = strtoll(text, &end, 10);
        return *text > ' ' && !*end && *out >= rule->least && *out <= rule->most;
    case VALUE_DURATION:
        return parse_duration(text, out);
    case VALUE_SIZE:
        return parse_size(text, out);
    default:
        return !rule->choices || is_choice(rule->choices, text);
    }
}

const char *property_key(TableProperty property) {
    return RULES[property].key;
}

bool property_exists(const char *key) {
    for (size_t i = 0; i < COUNT_OF(RULES); i++)
        if (strcasecmp(RULES[i].key, key) == 0)
            return true;
    return false;
}

const char *property_text(const Metadata *metadata, TableProperty property) {
    return properties_get(&metadata->configuration, RULES[property].key);
}

int64_t property_number(const Metadata *metadata, TableProperty property) {
    const char *text = property_text(metadata, property);
    int64_t value;
    return text && parse_value(&RULES[property], text, &value) ? value : RULES[property].fallback;
}

static Status refuse_value(const PropertyRule *rule, const char *text, Error *err) {
    const ErrorClass error_class = ERR_DELTA_INVALID_TABLE_PROPERTY_VALUE;
    if (rule->kind == VALUE_NUMBER)
        return error_set(err, error_class, "%s must be a whole number from %lld to %lld, not '%s'",
                         rule->key, (long long)rule->least, (long long)rule->most, text);
    if (rule->kind == VALUE_TEXT)
        return error_set(err, error_class, "%s must be one of (%.*s), not '%s'", rule->key,
                         (int)strlen(rule->choices) - 2, rule->choices + 1, text);
    return error_set(err, error_class, "%s must be %s, not '%s'", rule->key,
                     rule->kind == VALUE_BOOLEAN ? "true or false"
                                                 : "like 'interval 7 days', in weeks or less",
                     text);
}

const char *constraint_name(const char *key) {
    return has_prefix(key, CONSTRAINT_PREFIX) ? key + strlen(CONSTRAINT_PREFIX) : NULL;
}

static Status normalise(Arena *arena, Property property, Properties *out, ProtocolRequest *request,
                        Error *err) {
    const char *const feature = "delta.feature.";
    if (has_prefix(property.key, feature)) {
        const PropertyRule rule = TEXT(property.key, ",supported,enabled,");
        if (!is_choice(rule.choices, property.value))
            return refuse_value(&rule, property.value, err);
        return LIST_PUSH(arena, request->features, property.key + strlen(feature), err);
    }
    if (store_is_credential(property.key))
        return error_set(err, ERR_INVALID_OPTIONS,
                         "every reader of the table would see the property %s: give it with SET",
                         property.key);
    if (!has_prefix(property.key, "delta.") || constraint_name(property.key))
        return LIST_PUSH(arena, *out, property, err);
    const PropertyRule *rule = RULES;
    while (strcasecmp(rule->key, property.key) != 0)
        if (++rule == RULES + COUNT_OF(RULES))
            return error_set(err, ERR_DELTA_UNKNOWN_CONFIGURATION,
                             "%s is not a table property that Silt knows", property.key);
    int64_t value;
    if (!parse_value(rule, property.value, &value))
        return refuse_value(rule, property.value, err);
    if (rule == &RULES[PROPERTY_READER_VERSION])
        request->reader_version = (int32_t)value;
    else if (rule == &RULES[PROPERTY_WRITER_VERSION])
        request->writer_version = (int32_t)value;
    else
        return properties_set(arena, out, rule->key, property.value, err);
    return STATUS_OK;
}

Status properties_normalise(Arena *arena, const Properties *given, const Properties *present,
                            Properties *out, ProtocolRequest *request, Error *err) {
    *out = (Properties){0};
    *request = (ProtocolRequest){0};
    FOR_EACH (property, *given) {
        const char *value = properties_get(present, property->key);
        if (value && strcmp(value, property->value) == 0)
            TRY(LIST_PUSH(arena, *out, *property, err));
        else
            TRY(normalise(arena, *property, out, request, err));
    }
    return STATUS_OK;
}

void properties_unset(Properties *properties, const char *key) {
    size_t kept = 0;
    FOR_EACH (property, *properties)
        if ((has_prefix(key, "delta.") ? strcasecmp : strcmp)(property->key, key) != 0)
            properties->items[kept++] = *property;
    properties->count = kept;
}

Status properties_check_manifests(const Metadata *metadata, Error *err) {
    if (mapping_mode(metadata) != MAPPING_NONE)
        return error_set(err, ERR_DELTA_UNSUPPORTED_MANIFEST_GENERATION_WITH_COLUMN_MAPPING,
                         "a table with column mapping cannot have manifests, since their readers "
                         "find columns by name");
    return STATUS_OK;
}

Status properties_check_writer(const Metadata *metadata, Error *err) {
    if (!property_number(metadata, PROPERTY_MANIFESTS))
        return STATUS_OK;
    TRY(properties_check_manifests(metadata, err));
    if (property_number(metadata, PROPERTY_DELETION_VECTORS))
        return error_set(
            err,
            ERR_DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED__PERSISTENT_DELETION_VECTORS_WITH_INCREMENTAL_MANIFEST_GENERATION,
            "%s and %s cannot both be true", RULES[PROPERTY_MANIFESTS].key,
            RULES[PROPERTY_DELETION_VECTORS].key);
    return STATUS_OK;
}
