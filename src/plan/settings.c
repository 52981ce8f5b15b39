/* The table of settings. What the user assigned is the truth: each change checks the new value,
 * and then derives the typed fields anew from the defaults and all the assignments. */
#include "plan/settings.h"

#include "column/text.h"

#define DELTA_PREFIX "spark.databricks.delta."
#define TABLE_DEFAULTS_PREFIX DELTA_PREFIX "properties.defaults."
#define ZONE_KEY "spark.sql.session.timeZone"

typedef StatusCode (*Apply)(Settings *settings, Property setting, Error *err);

typedef struct Setting {
    const char *key;
    const char *default_value; /* NULL where there is none, or a lower layer chooses it */
    Apply apply;               /* NULL if only the default is supported */
} Setting;

static Status parse_value(Property setting, TypeKind kind, Value *out, Error *err) {
    const Type *type = type_simple(kind);
    if (text_parse(type, slice_of(setting.value), NULL, out))
        return STATUS_OK;
    return error_set(err, ERR_INVALID_CONF_VALUE__TYPE_MISMATCH,
                     "the value '%s' of the setting %s is not a %s", setting.value, setting.key,
                     type_name(type).text);
}

static Status parse_flag(Property setting, bool *out, Error *err) {
    Value value;
    TRY(parse_value(setting, TYPE_BOOLEAN, &value, err));
    *out = value.integer != 0;
    return STATUS_OK;
}

static Status parse_number(Property setting, int64_t least, int64_t most, int64_t *out,
                           Error *err) {
    Value value;
    TRY(parse_value(setting, TYPE_LONG, &value, err));
    if (value.integer < least || value.integer > most)
        return error_set(err, ERR_INVALID_CONF_VALUE__REQUIREMENT,
                         "the value '%s' of the setting %s is not between %lld and %lld",
                         setting.value, setting.key, (long long)least, (long long)most);
    *out = (int64_t)value.integer;
    return STATUS_OK;
}

static Status parse_rows(Property setting, int64_t most, uint32_t *out, Error *err) {
    int64_t rows;
    TRY(parse_number(setting, 1, most, &rows, err));
    *out = (uint32_t)rows;
    return STATUS_OK;
}

static StatusCode apply_zone(Settings *settings, Property setting, Error *err) {
    if (zone_find(slice_of(setting.value), &settings->zone))
        return STATUS_OK;
    return error_set(err, ERR_INVALID_CONF_VALUE__TIME_ZONE,
                     "'%s' is not a time zone: give a region such as 'Europe/Oslo', or an offset "
                     "such as '+01:00'",
                     setting.value);
}

static StatusCode apply_ansi(Settings *settings, Property setting, Error *err) {
    bool enabled;
    TRY(parse_flag(setting, &enabled, err));
    settings->legacy = !enabled;
    return STATUS_OK;
}

static StatusCode apply_assign_policy(Settings *settings, Property setting, Error *err) {
    static const char *const NAMES[] = {
        [ASSIGN_ANSI] = "ANSI", [ASSIGN_LEGACY] = "LEGACY", [ASSIGN_STRICT] = "STRICT"};
    for (settings->assign_policy = 0; settings->assign_policy < COUNT_OF(NAMES);
         settings->assign_policy++)
        if (strcasecmp(setting.value, NAMES[settings->assign_policy]) == 0)
            return STATUS_OK;
    return error_set(err, ERR_INVALID_CONF_VALUE__OUT_OF_RANGE_OF_OPTIONS,
                     "the value '%s' of the setting %s is not one of ANSI, LEGACY, STRICT",
                     setting.value, setting.key);
}

static StatusCode apply_map_key_policy(Settings *settings, Property setting, Error *err) {
    settings->last_key_wins = strcasecmp(setting.value, "LAST_WIN") == 0;
    if (settings->last_key_wins || strcasecmp(setting.value, "EXCEPTION") == 0)
        return STATUS_OK;
    return error_set(err, ERR_INVALID_CONF_VALUE__OUT_OF_RANGE_OF_OPTIONS,
                     "the value '%s' of the setting %s is not one of EXCEPTION, LAST_WIN",
                     setting.value, setting.key);
}

static StatusCode apply_codec(Settings *settings, Property setting, Error *err) {
    settings->write.is_codec_set = true;
    if (codec_find_writable(setting.value, &settings->write.parquet.codec))
        return STATUS_OK;
    return error_set(
        err, ERR_INVALID_CONF_VALUE__OUT_OF_RANGE_OF_OPTIONS,
        "the value '%s' of the setting %s is not one of snappy, zstd, gzip, uncompressed",
        setting.value, setting.key);
}

static StatusCode apply_app_id(Settings *settings, Property setting, Error *err) {
    (void)err;
    settings->app_id = setting.value;
    return STATUS_OK;
}

static StatusCode apply_app_version(Settings *settings, Property setting, Error *err) {
    return parse_number(setting, 0, INT64_MAX, &settings->app_version, err);
}

static StatusCode apply_app_version_reset(Settings *settings, Property setting, Error *err) {
    return parse_flag(setting, &settings->app_version_resets, err);
}

static StatusCode apply_user_metadata(Settings *settings, Property setting, Error *err) {
    (void)err;
    settings->user_metadata = setting.value;
    return STATUS_OK;
}

static StatusCode apply_auto_merge(Settings *settings, Property setting, Error *err) {
    return parse_flag(setting, &settings->evolves_schemas, err);
}

static StatusCode apply_overwrite_mode(Settings *settings, Property setting, Error *err) {
    settings->overwrites_dynamically = strcasecmp(setting.value, "dynamic") == 0;
    if (settings->overwrites_dynamically || strcasecmp(setting.value, "static") == 0)
        return STATUS_OK;
    return error_set(err, ERR_INVALID_CONF_VALUE__OUT_OF_RANGE_OF_OPTIONS,
                     "the value '%s' of the setting %s is not one of STATIC, DYNAMIC",
                     setting.value, setting.key);
}

static Status parse_negated_flag(Property setting, bool *out, Error *err) {
    TRY(parse_flag(setting, out, err));
    *out = !*out;
    return STATUS_OK;
}

static StatusCode apply_retention_check(Settings *settings, Property setting, Error *err) {
    return parse_negated_flag(setting, &settings->vacuums_early, err);
}

static StatusCode apply_vacuum_logging(Settings *settings, Property setting, Error *err) {
    return parse_negated_flag(setting, &settings->vacuums_unrecorded, err);
}

static Status parse_policy(Property setting, bool *is_legacy, Error *err) {
    *is_legacy = strcasecmp(setting.value, "LEGACY") == 0;
    if (*is_legacy || strcasecmp(setting.value, "CORRECTED") == 0 ||
        strcasecmp(setting.value, "EXCEPTION") == 0)
        return STATUS_OK;
    return error_set(err, ERR_INVALID_CONF_VALUE__OUT_OF_RANGE_OF_OPTIONS,
                     "the value '%s' of the setting %s is not one of CORRECTED, EXCEPTION, LEGACY",
                     setting.value, setting.key);
}

static StatusCode apply_time_parser(Settings *settings, Property setting, Error *err) {
    if (strcasecmp(setting.value, "EXCEPTION") == 0)
        return error_set(err, ERR_UNSUPPORTED_FEATURE,
                         "the setting %s can only be CORRECTED or LEGACY", setting.key);
    return parse_policy(setting, &settings->formats.legacy_times, err);
}

static StatusCode apply_datetime_rebasing(Settings *settings, Property setting, Error *err) {
    return parse_policy(setting, &settings->rebases_datetimes, err);
}

static StatusCode apply_int96_rebasing(Settings *settings, Property setting, Error *err) {
    return parse_policy(setting, &settings->rebases_int96, err);
}

/* A file names the calendar that it was written in, so readers get the same values either way. */
static StatusCode check_write_rebasing(Settings *settings, Property setting, Error *err) {
    (void)settings;
    return parse_policy(setting, &(bool){0}, err);
}

/* INT96, which is Spark's default, holds the same values as the microseconds that Silt writes. */
static StatusCode check_timestamp_type(Settings *settings, Property setting, Error *err) {
    (void)settings;
    if (strcasecmp(setting.value, "INT96") == 0 ||
        strcasecmp(setting.value, "TIMESTAMP_MICROS") == 0)
        return STATUS_OK;
    return error_set(err, ERR_UNSUPPORTED_FEATURE,
                     "the setting %s can only be TIMESTAMP_MICROS or INT96, not %s", setting.key,
                     setting.value);
}

static StatusCode apply_null_fields(Settings *settings, Property setting, Error *err) {
    return parse_negated_flag(setting, &settings->formats.keeps_null_fields, err);
}

static StatusCode apply_merge_schema(Settings *settings, Property setting, Error *err) {
    return parse_flag(setting, &settings->formats.merges_schemas, err);
}

static StatusCode apply_partition_types(Settings *settings, Property setting, Error *err) {
    return parse_negated_flag(setting, &settings->formats.keeps_partitions_as_text, err);
}

static StatusCode apply_checksum(Settings *settings, Property setting, Error *err) {
    bool writes;
    TRY(parse_flag(setting, &writes, err));
    settings->checksum = writes ? CHECKSUM_ALWAYS : CHECKSUM_NEVER;
    return STATUS_OK;
}

static StatusCode apply_batch_rows(Settings *settings, Property setting, Error *err) {
    return parse_rows(setting, 1 << 16, &settings->batch_rows, err);
}

static StatusCode apply_edit_copy(Settings *settings, Property setting, Error *err) {
    return parse_flag(setting, &settings->edit_copy, err);
}

static StatusCode apply_page_rows(Settings *settings, Property setting, Error *err) {
    return parse_rows(setting, INT32_MAX, &settings->write.parquet.page_rows, err);
}

static StatusCode apply_row_group_rows(Settings *settings, Property setting, Error *err) {
    return parse_rows(setting, INT32_MAX, &settings->write.parquet.row_group_rows, err);
}

static StatusCode apply_file_bytes(Settings *settings, Property setting, Error *err) {
    int64_t bytes;
    TRY(parse_number(setting, 1, INT64_MAX, &bytes, err));
    settings->write.file_bytes = (uint64_t)bytes;
    return STATUS_OK;
}

static StatusCode apply_file_rows(Settings *settings, Property setting, Error *err) {
    int64_t rows;
    TRY(parse_number(setting, INT64_MIN, INT64_MAX, &rows, err));
    settings->write.file_rows = (uint64_t)MAX(rows, 0);
    return STATUS_OK;
}

/* These only check: their settings are read when they are needed. */
static StatusCode check_size(Settings *settings, Property setting, Error *err) {
    (void)settings;
    int64_t size;
    return parse_number(setting, 1, INT64_MAX, &size, err);
}

static StatusCode check_count(Settings *settings, Property setting, Error *err) {
    (void)settings;
    int64_t count;
    return parse_number(setting, 0, INT64_MAX, &count, err);
}

static StatusCode check_real(Settings *settings, Property setting, Error *err) {
    (void)settings;
    Value value;
    return parse_value(setting, TYPE_DOUBLE, &value, err);
}

static StatusCode check_flag(Settings *settings, Property setting, Error *err) {
    (void)settings;
    bool flag;
    return parse_flag(setting, &flag, err);
}

static const Setting SETTINGS[] = {
    {"silt.batchRows", "2048", apply_batch_rows},
    {"silt.edit.copy", "true", apply_edit_copy},
    {"silt.explain.files", "false", check_flag},
    {"silt.insert.fieldsByName", "false", check_flag},
    {"silt.parquet.pageRows", NULL, apply_page_rows},
    {"silt.parquet.rowGroupRows", NULL, apply_row_group_rows},
    {"silt.store.attempts", "10", check_size},
    {"silt.store.timeoutSeconds", "30", check_size},
    {"silt.targetFileBytes", NULL, apply_file_bytes},
    {DELTA_PREFIX "autoCompact.enabled", NULL, check_flag},
    {DELTA_PREFIX "autoCompact.maxFileSize", "134217728", check_size},
    {DELTA_PREFIX "autoCompact.minFileSize", NULL, check_count},
    {DELTA_PREFIX "autoCompact.minNumFiles", "50", check_count},
    {DELTA_PREFIX "changeDataFeed.timestampOutOfRange.enabled", "false", check_flag},
    {DELTA_PREFIX "optimize.clustering.mergeStrategy.minCubeSize", "107374182400", check_count},
    {DELTA_PREFIX "optimize.clustering.mergeStrategy.targetCubeSize", "161061273600", check_count},
    {DELTA_PREFIX "optimize.maxDeletedRowsRatio", "0.05", check_real},
    {DELTA_PREFIX "optimize.maxFileSize", "1073741824", check_size},
    {DELTA_PREFIX "optimize.minFileSize", "1073741824", check_count},
    {DELTA_PREFIX "optimize.zorder.checkStatsCollection.enabled", "true", check_flag},
    {DELTA_PREFIX "commitInfo.userMetadata", NULL, apply_user_metadata},
    {DELTA_PREFIX "schema.autoMerge.enabled", "false", apply_auto_merge},
    {DELTA_PREFIX "retentionDurationCheck.enabled", "true", apply_retention_check},
    {DELTA_PREFIX "vacuum.logging.enabled", "true", apply_vacuum_logging},
    {DELTA_PREFIX "vacuum.retentionWindowIgnore.enabled", "false", check_flag},
    {DELTA_PREFIX "writeChecksumFile.enabled", NULL, apply_checksum},
    {DELTA_PREFIX "write.txnAppId", NULL, apply_app_id},
    {SETTING_APP_VERSION, NULL, apply_app_version},
    {SETTING_APP_VERSION ".autoReset.enabled", "false", apply_app_version_reset},
    {"spark.sql.files.maxRecordsPerFile", "0", apply_file_rows},
    {"spark.sql.jsonGenerator.ignoreNullFields", "true", apply_null_fields},
    {"spark.sql.legacy.timeParserPolicy", "CORRECTED", apply_time_parser},
    {"spark.sql.parquet.datetimeRebaseModeInRead", "CORRECTED", apply_datetime_rebasing},
    {"spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED", check_write_rebasing},
    {"spark.sql.parquet.int96RebaseModeInRead", "CORRECTED", apply_int96_rebasing},
    {"spark.sql.parquet.int96RebaseModeInWrite", "CORRECTED", check_write_rebasing},
    {"spark.sql.parquet.mergeSchema", "false", apply_merge_schema},
    {"spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS", check_timestamp_type},
    {"spark.sql.sources.partitionColumnTypeInference.enabled", "true", apply_partition_types},
    {"spark.sql.parquet.compression.codec", "snappy", apply_codec},
    {"spark.sql.sources.partitionOverwriteMode", "STATIC", apply_overwrite_mode},
    {ZONE_KEY, NULL, apply_zone},
    {"spark.sql.ansi.enabled", "true", apply_ansi},
    {"spark.sql.storeAssignmentPolicy", "ANSI", apply_assign_policy},

    /* Another value would change what a statement means. */
    {DELTA_PREFIX "replaceWhere.constraintCheck.enabled", "true", NULL},
    {DELTA_PREFIX "replaceWhere.dataColumns.enabled", "true", NULL},
    {DELTA_PREFIX "resolveMergeUpdateStructsByName.enabled", "true", NULL},
    {"spark.sql.ansi.doubleQuotedIdentifiers", "false", NULL},
    {"spark.sql.ansi.enforceReservedKeywords", "false", NULL},
    {"spark.sql.ansi.relationPrecedence", "false", NULL},
    {"spark.sql.caseSensitive", "false", NULL},
    {"spark.sql.charAsVarchar", "false", NULL},
    {"spark.sql.columnNameOfCorruptRecord", "_corrupt_record", NULL},
    {"spark.sql.decimalOperations.allowPrecisionLoss", "true", NULL},
    {"spark.sql.files.ignoreCorruptFiles", "false", NULL},
    {"spark.sql.files.ignoreMissingFiles", "false", NULL},

    {"spark.sql.function.concatBinaryAsString", "false", NULL},
    {"spark.sql.groupByAliases", "true", NULL},
    {"spark.sql.groupByOrdinal", "true", NULL},
    {"spark.sql.mapKeyDedupPolicy", "EXCEPTION", apply_map_key_policy},
    {"spark.sql.orderByOrdinal", "true", NULL},
    {"spark.sql.parquet.binaryAsString", "false", NULL},
    {"spark.sql.parquet.inferTimestampNTZ.enabled", "true", NULL},
    {"spark.sql.parquet.int96TimestampConversion", "false", NULL},
    {"spark.sql.parquet.writeLegacyFormat", "false", NULL},
    {"spark.sql.parser.escapedStringLiterals", "false", NULL},
    {"spark.sql.parser.quotedRegexColumnNames", "false", NULL},
    {"spark.sql.sources.default", "delta", NULL},
    {"spark.sql.timestampType", "TIMESTAMP_LTZ", NULL},
};

static const Setting *find_setting(const char *key) {
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++)
        if (strcasecmp(SETTINGS[i].key, key) == 0)
            return &SETTINGS[i];
    return NULL;
}

static bool asks_for_legacy(Property setting) {
    return has_prefix(setting.key, "spark.sql.legacy.") &&
           strcasecmp(setting.value, "false") != 0 && strcasecmp(setting.value, "CORRECTED") != 0;
}

/* A key that the table lacks tunes a cluster or is the user's own, and is only kept. */
static Status apply(Settings *settings, Property setting, Error *err) {
    const Setting *known = find_setting(setting.key);
    if (known && known->apply)
        return known->apply(settings, setting, err);
    if (known && strcasecmp(setting.value, known->default_value) != 0)
        return error_set(err, ERR_UNSUPPORTED_FEATURE, "the setting %s can only be %s, not %s",
                         known->key, known->default_value, setting.value);
    if (asks_for_legacy(setting))
        return error_set(err, ERR_UNSUPPORTED_FEATURE,
                         "Spark's legacy behaviour is not supported: %s = %s", setting.key,
                         setting.value);
    if (!known && has_prefix(setting.key, "silt."))
        return error_set(err, ERR_SQL_CONF_NOT_FOUND, "Silt has no setting %s", setting.key);
    return STATUS_OK;
}

void settings_init(Settings *settings, Budget *budget) {
    *settings = (Settings){.zone = zone_local(),
                           .write.parquet.codec = CODEC_SNAPPY,
                           .edit_copy = true,
                           .batch_rows = BATCH_ROWS,
                           .app_version = -1,
                           .arena.budget = budget};
}

void settings_release(Settings *settings) {
    arena_release(&settings->arena);
    *settings = (Settings){0};
}

static Status assign(Settings *settings, Property setting, Error *err) {
    Property kept;
    TRY(arena_text(&settings->arena, slice_of(setting.key), &kept.key, err));
    TRY(arena_text(&settings->arena, slice_of(setting.value), &kept.value, err));
    TRY(apply(settings, kept, err));
    return LIST_PUSH(&settings->arena, settings->assigned, kept, err);
}

/* A NULL key stands for every key, and a NULL value for the default. */
static Status change(Settings *settings, Property setting, Error *err) {
    SCOPED(settings_release) Settings changed;
    settings_init(&changed, settings->arena.budget);
    FOR_EACH (old, settings->assigned)
        if (setting.key && strcasecmp(old->key, setting.key) != 0)
            TRY(assign(&changed, *old, err));
    if (setting.key && setting.value)
        TRY(assign(&changed, setting, err));
    Settings replaced = *settings;
    *settings = changed;
    changed = replaced;
    return STATUS_OK;
}

Status settings_set(Settings *settings, const char *key, const char *value, Error *err) {
    return change(settings, (Property){key, value}, err);
}

Status settings_reset(Settings *settings, const char *key, Error *err) {
    return change(settings, (Property){key, NULL}, err);
}

const char *settings_get(const Settings *settings, const char *key) {
    const char *assigned = properties_get(&settings->assigned, key);
    if (assigned)
        return assigned;
    if (strcasecmp(key, ZONE_KEY) == 0)
        return zone_name(settings->zone);
    const Setting *known = find_setting(key);
    return known ? known->default_value : NULL;
}

static Value typed_value(const Settings *settings, const char *key, TypeKind kind,
                         Value otherwise) {
    const char *text = settings_get(settings, key);
    Value value;
    return text && text_parse(type_simple(kind), slice_of(text), NULL, &value) ? value : otherwise;
}

int64_t settings_number(const Settings *settings, const char *key, int64_t otherwise) {
    return (int64_t)typed_value(settings, key, TYPE_LONG, value_integer(otherwise)).integer;
}

double settings_real(const Settings *settings, const char *key) {
    return typed_value(settings, key, TYPE_DOUBLE, value_real(0)).real;
}

bool settings_flag(const Settings *settings, const char *key, bool otherwise) {
    return typed_value(settings, key, TYPE_BOOLEAN, value_integer(otherwise)).integer != 0;
}

Status settings_add_table_defaults(const Settings *settings, Arena *arena, Properties *properties,
                                   Error *err) {
    FOR_EACH (setting, settings->assigned) {
        if (!has_prefix(setting->key, TABLE_DEFAULTS_PREFIX))
            continue;
        const char *key;
        TRY(arena_printf(arena, &key, err, "delta.%s",
                         setting->key + strlen(TABLE_DEFAULTS_PREFIX)));
        if (!properties_get(properties, key))
            TRY(properties_set(arena, properties, key, setting->value, err));
    }
    return STATUS_OK;
}
