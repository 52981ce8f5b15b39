/* The types of the actions: PROTOCOL.md, "Checkpoint Schema", and Spark's DESCRIBE HISTORY. */
#include "delta/actions.h"

#define FIELD(field_name, field_type)                                                              \
    { .name = (field_name), .type = &(field_type), .nullable = true }
#define NESTED(type_kind, layout, levels, ...)                                                     \
    {                                                                                              \
        .kind = (type_kind), .physical = (layout), .depth = (levels),                              \
        .field_count = COUNT_OF(((const Field[]){__VA_ARGS__})),                                   \
        .fields = (const Field[]){__VA_ARGS__},                                                    \
    }
#define STRUCT(levels, ...) NESTED(TYPE_STRUCT, PHYSICAL_STRUCT, levels, __VA_ARGS__)

static const Type BOOLEAN = {.kind = TYPE_BOOLEAN, .physical = PHYSICAL_I8};
static const Type INT = {.kind = TYPE_INT, .physical = PHYSICAL_I32};
static const Type LONG = {.kind = TYPE_LONG, .physical = PHYSICAL_I64};
static const Type TIMESTAMP = {.kind = TYPE_TIMESTAMP, .physical = PHYSICAL_I64};
static const Type STRING = {.kind = TYPE_STRING, .physical = PHYSICAL_STRING};
static const Type STRINGS = NESTED(TYPE_ARRAY, PHYSICAL_LIST, 1, FIELD("element", STRING));
static const Type MAP =
    NESTED(TYPE_MAP, PHYSICAL_LIST, 1, {.name = "key", .type = &STRING}, FIELD("value", STRING));

static const Type TXN =
    STRUCT(1, FIELD("appId", STRING), FIELD("version", LONG), FIELD("lastUpdated", LONG));

static const Type VECTOR =
    STRUCT(1, FIELD("storageType", STRING), FIELD("pathOrInlineDv", STRING), FIELD("offset", INT),
           FIELD("sizeInBytes", INT), FIELD("cardinality", LONG));

static const Type CDC =
    STRUCT(2, FIELD("path", STRING), FIELD("partitionValues", MAP), FIELD("size", LONG));

static const Type ADD =
    STRUCT(2, FIELD("path", STRING), FIELD("partitionValues", MAP), FIELD("size", LONG),
           FIELD("modificationTime", LONG), FIELD("dataChange", BOOLEAN), FIELD("tags", MAP),
           FIELD("stats", STRING), FIELD("deletionVector", VECTOR), FIELD("baseRowId", LONG),
           FIELD("defaultRowCommitVersion", LONG), FIELD("clusteringProvider", STRING));

static const Type REMOVE =
    STRUCT(2, FIELD("path", STRING), FIELD("partitionValues", MAP), FIELD("size", LONG),
           FIELD("deletionTimestamp", LONG), FIELD("dataChange", BOOLEAN), FIELD("tags", MAP),
           FIELD("extendedFileMetadata", BOOLEAN), FIELD("deletionVector", VECTOR),
           FIELD("baseRowId", LONG), FIELD("defaultRowCommitVersion", LONG));

static const Type FORMAT = STRUCT(2, FIELD("provider", STRING), FIELD("options", MAP));

static const Type METADATA = STRUCT(
    3, FIELD("id", STRING), FIELD("name", STRING), FIELD("description", STRING),
    FIELD("format", FORMAT), FIELD("schemaString", STRING), FIELD("partitionColumns", STRINGS),
    FIELD("configuration", MAP), FIELD("createdTime", LONG));

static const Type PROTOCOL =
    STRUCT(2, FIELD("minReaderVersion", INT), FIELD("minWriterVersion", INT),
           FIELD("readerFeatures", STRINGS), FIELD("writerFeatures", STRINGS));

static const Type DOMAIN_METADATA =
    STRUCT(1, FIELD("domain", STRING), FIELD("configuration", STRING), FIELD("removed", BOOLEAN));

static const Type SIDECAR = STRUCT(1, FIELD("path", STRING));

static const Type JOB =
    STRUCT(1, FIELD("jobId", STRING), FIELD("jobName", STRING), FIELD("jobRunId", STRING),
           FIELD("runId", STRING), FIELD("jobOwnerId", STRING), FIELD("triggerType", STRING));

static const Type NOTEBOOK = STRUCT(1, FIELD("notebookId", STRING));

static const Type COMMIT_INFO = STRUCT(
    2, FIELD("version", LONG), FIELD("timestamp", TIMESTAMP), FIELD("userId", STRING),
    FIELD("userName", STRING), FIELD("operation", STRING), FIELD("operationParameters", MAP),
    FIELD("job", JOB), FIELD("notebook", NOTEBOOK), FIELD("clusterId", STRING),
    FIELD("readVersion", LONG), FIELD("isolationLevel", STRING), FIELD("isBlindAppend", BOOLEAN),
    FIELD("operationMetrics", MAP), FIELD("userMetadata", STRING), FIELD("engineInfo", STRING));

const Field ACTION_FIELDS[ACTION_KINDS] = {
    [ACTION_TXN] = FIELD("txn", TXN),
    [ACTION_ADD] = FIELD("add", ADD),
    [ACTION_REMOVE] = FIELD("remove", REMOVE),
    [ACTION_METADATA] = FIELD("metaData", METADATA),
    [ACTION_PROTOCOL] = FIELD("protocol", PROTOCOL),
    [ACTION_DOMAIN] = FIELD("domainMetadata", DOMAIN_METADATA),
    [ACTION_COMMIT_INFO] = FIELD("commitInfo", COMMIT_INFO),
    [ACTION_CDC] = FIELD("cdc", CDC),
    [ACTION_SIDECAR] = FIELD("sidecar", SIDECAR),
};

Status action_print(ActionKind kind, Slice text, Bytes *out, Error *err) {
    TRY(bytes_printf(out, err, "{\"%s\":", ACTION_FIELDS[kind].name));
    TRY(bytes_append_slice(out, text, err));
    return bytes_append_text(out, "}\n", err);
}
