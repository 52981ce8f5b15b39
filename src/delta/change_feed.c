/* PROTOCOL.md, "Reader Requirements for AddCDCFile". A commit that has cdc files is told by them
 * alone. Else its added rows are inserts and its removed rows deletes, where a file that is both
 * added and removed counts for the difference between its two deletion vectors. */
#include "delta/change_feed.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/name.h"
#include "delta/commit_time.h"
#include "delta/file_actions.h"
#include "delta/history.h"
#include "delta/properties.h"
#include "delta/state.h"
#include "formats/json/json_tree.h"

enum { FEED_COLUMNS = 3 };

static const char *const FEED_NAMES[FEED_COLUMNS] = {CHANGE_TYPE_COLUMN, "_commit_version",
                                                     "_commit_timestamp"};

static bool has_feed(const Metadata *metadata) {
    return metadata && property_number(metadata, PROPERTY_CHANGE_FEED);
}

Status change_feed_check_columns(const Metadata *old, const Metadata *metadata, Error *err) {
    size_t index;
    for (size_t i = 0; i < FEED_COLUMNS && has_feed(metadata); i++)
        if (type_find_field(metadata->schema, FEED_NAMES[i], &index))
            return error_set(
                err,
                has_feed(old) ? ERR_RESERVED_CDC_COLUMNS_ON_WRITE
                              : ERR_DELTA_TABLE_ALREADY_CONTAINS_CDC_COLUMNS,
                "a table with the change data feed cannot have the reserved column `%s`",
                FEED_NAMES[i]);
    return STATUS_OK;
}

typedef struct Reading {
    DeltaLog *log;
    const TimeZone *zone;
    int64_t first, last;
    CommitTimes times;
    Snapshot *start, *end;
    const Snapshot *shape; /* whose schema the feed has */
    Commit *commits;
    JsonParser parser;
    Arena scratch;

    CommitTime commit; /* being read */
    Arena *arena;
    ChangeFeed *out;
} Reading;

static void reading_release(Reading *reading) {
    snapshot_release(&reading->start);
    snapshot_release(&reading->end);
    commit_release(&reading->commits);
    json_parser_release(&reading->parser);
    arena_release(&reading->scratch);
}

/* ---- The range ---- */

/* A start is the first version at or after its time, and an end the last at or before its. */
static Status find_version(Reading *reading, ChangeBound bound, bool is_start, int64_t *out,
                           Error *err) {
    *out = bound.value;
    if (!bound.is_time)
        return STATUS_OK;
    bool is_late = false;
    FOR_EACH (time, reading->times) {
        *out = time->version;
        is_late = time->millis < floor_divide(bound.value, 1000);
        if (is_start && !is_late)
            return STATUS_OK;
    }
    if (is_late && bound.may_be_late) {
        *out += is_start;
        return STATUS_OK;
    }
    SCOPED(snapshot_release) Snapshot *found = NULL;
    TRY(snapshot_at_time(reading->log, bound.value, &found, err));
    *out = found ? found->version : -1;
    return STATUS_OK;
}

static Status find_range(Reading *reading, Snapshot *latest, ChangeBound start, ChangeBound end,
                         Error *err) {
    TRY(snapshot_commit_times(latest, start.is_time, &reading->scratch, &reading->times, err));
    TRY(find_version(reading, start, true, &reading->first, err));
    TRY(find_version(reading, end, false, &reading->last, err));
    if (reading->first > latest->version && start.may_be_late) {
        reading->last = latest->version;
        return STATUS_OK;
    }
    if (reading->first > latest->version)
        return error_set(err, ERR_DELTA_CDC_START_VERSION_AFTER_LATEST,
                         "the changes cannot start at version %" PRId64
                         ", since the latest is %" PRId64,
                         reading->first, latest->version);
    /* Two times may have no commit between them. */
    if (start.is_time && end.is_time ? end.value < start.value : reading->last < reading->first)
        return error_set(err, ERR_DELTA_INVALID_CDC_RANGE,
                         "the changes cannot end (at version %" PRId64
                         ") before they start (at version %" PRId64 ")",
                         reading->last, reading->first);
    reading->last = MIN(reading->last, latest->version);
    return STATUS_OK;
}

/* ---- The schema ---- */

static bool is_mapped(const Snapshot *snapshot) {
    const Type *schema = snapshot_metadata(snapshot)->schema;
    return schema->field_count && schema->fields[0].stored;
}

/* As in Delta Spark: the latest schema, or under column mapping that of the range's end. */
static Status choose_shape(Reading *reading, Snapshot *latest, Error *err) {
    reading->shape = latest;
    if (reading->last == latest->version || !(is_mapped(latest) || is_mapped(reading->start)))
        return STATUS_OK;
    TRY(snapshot_at_version(reading->log, reading->last, &reading->end, err));
    reading->shape = reading->end;
    return snapshot_hand_over(snapshot_retain(reading->end), reading->arena, err);
}

static Status make_schema(Reading *reading, Error *err) {
    static const TypeKind KINDS[FEED_COLUMNS] = {TYPE_STRING, TYPE_LONG, TYPE_TIMESTAMP};
    const Metadata *metadata = snapshot_metadata(reading->shape);
    size_t count = metadata->schema->field_count;
    Positions *partitions = &reading->out->partition_columns;
    Fields fields = {0};
    for (size_t i = 0; i < count; i++)
        TRY(LIST_PUSH(&reading->scratch, fields, metadata->schema->fields[i], err));
    FOR_EACH (position, metadata->partition_columns)
        TRY(LIST_PUSH(reading->arena, *partitions, *position, err));
    for (size_t i = 0; i < FEED_COLUMNS; i++) {
        Field field = {.name = FEED_NAMES[i], .type = type_simple(KINDS[i]), .nullable = true};
        TRY(LIST_PUSH(&reading->scratch, fields, field, err));
        TRY(LIST_PUSH(reading->arena, *partitions, count + (i + 1) % FEED_COLUMNS, err));
    }
    return type_struct(reading->arena, fields.items, fields.count, &reading->out->schema, err);
}

/* Whether `newer` is `older` with at most more fields and more nullable ones. */
static bool only_grew(const Type *older, const Type *newer) {
    if (!type_is_nested(older) || older->kind != newer->kind)
        return type_equals(older, newer);
    for (size_t i = 0; i < older->field_count; i++) {
        const Field *old = &older->fields[i];
        size_t at = i;
        if ((i >= newer->field_count || strcmp(old->name, newer->fields[i].name) != 0) &&
            !type_find_field(newer, old->name, &at))
            return false;
        const Field *field = &newer->fields[at];
        if (!name_equals(field_stored_name(old), field_stored_name(field)) ||
            (old->nullable && !field->nullable) || !only_grew(old->type, field->type))
            return false;
    }
    return true;
}

static bool same_partitioning(const Metadata *a, const Metadata *b) {
    if (a->partition_columns.count != b->partition_columns.count)
        return false;
    for (size_t i = 0; i < a->partition_columns.count; i++)
        if (!name_equals(a->schema->fields[a->partition_columns.items[i]].name,
                         b->schema->fields[b->partition_columns.items[i]].name))
            return false;
    return true;
}

bool metadata_only_grew(const Metadata *older, const Metadata *newer) {
    return only_grew(older->schema, newer->schema) && same_partitioning(older, newer);
}

static Status check_recorded(const Reading *reading, const Metadata *metadata, int64_t version,
                             Error *err) {
    if (has_feed(metadata))
        return STATUS_OK;
    return error_set(err, ERR_DELTA_MISSING_CHANGE_DATA,
                     "change data was not recorded for version %" PRId64
                     " of %s; it is recorded only while delta.enableChangeDataFeed is true",
                     version, reading->log->path);
}

static Status check_schema(const Reading *reading, const Metadata *metadata, int64_t version,
                           Error *err) {
    const Metadata *shape = snapshot_metadata(reading->shape);
    if (metadata_only_grew(metadata, shape))
        return STATUS_OK;
    return error_set(err,
                     version == reading->first
                         ? ERR_DELTA_CHANGE_DATA_FEED_INCOMPATIBLE_DATA_SCHEMA
                         : ERR_DELTA_CHANGE_DATA_FEED_INCOMPATIBLE_SCHEMA_CHANGE,
                     "the schema of version %" PRId64 " of %s is incompatible with that of version "
                     "%" PRId64 ", in which the changes are read; read them in narrower ranges",
                     version, reading->log->path, reading->shape->version);
}

static Status check_new_metadata(const Reading *reading, const Commit *commit, Error *err) {
    Slice text = commits_find(commit, commit->previous, ACTION_METADATA);
    SCOPED(definition_release) Definition *definition = NULL;
    if (!text.size || commit->version == reading->first)
        return STATUS_OK;
    Slice protocol = commits_find(commit, NULL, ACTION_PROTOCOL);
    TRY(definition_parse(reading->scratch.budget,
                         protocol.size ? protocol : reading->start->definition->protocol_text, text,
                         &definition, err));
    TRY(check_recorded(reading, &definition->metadata, commit->version, err));
    return check_schema(reading, &definition->metadata, commit->version, err);
}

/* ---- The files ---- */

/* `type` is NULL for a cdc file. `only` may be NULL. */
static Status add_file(Reading *reading, const FileAction *action, const char *type,
                       const DeletionVector *only, Error *err) {
    const Metadata *metadata = snapshot_metadata(reading->shape);
    size_t count = metadata->partition_columns.count;
    if (count && !action->is_add && !action->partition_values.count)
        return error_set(err, ERR_DELTA_REMOVE_FILE_CDC_MISSING_EXTENDED_METADATA,
                         "version %" PRId64 " removes %.*s without saying its partition values",
                         reading->commit.version, SLICE_ARGS(action->path));
    DataFile file;
    Value *values;
    TRY(data_file_from_action(reading->arena, reading->log->path, metadata, reading->zone, action,
                              &file, err));
    TRY(deletion_vector_resolve(reading->arena, reading->log->path, action->key, only, &file.only,
                                err));
    TRY(ARENA_ARRAY(reading->arena, values, count + FEED_COLUMNS, err));
    for (size_t i = 0; i < count; i++)
        values[i] = file.partition_values[i];
    values[count] = value_integer(reading->commit.version);
    values[count + 1] = value_integer((Int128)reading->commit.millis * 1000);
    values[count + 2] = type ? value_bytes(slice_of(type)) : VALUE_NULL;
    file.partition_values = values;
    file.is_change_file = !type;
    file.row_count = only ? -1 : file.row_count;
    return LIST_PUSH(reading->arena, reading->out->selection.files, file, err);
}

static Status add_change_files(Reading *reading, const Commit *commit, Error *err) {
    FOR_EACH (text, commit->texts[ACTION_CDC]) {
        const Json *node;
        FileAction action;
        TRY(json_parse(&reading->parser, *text, &node, err));
        TRY(file_action_parse(&reading->scratch, node, true, &action, err));
        TRY(add_file(reading, &action, NULL, NULL, err));
    }
    return STATUS_OK;
}

/* By path, and a remove before its add. */
static int compare_actions(const void *a, const void *b) {
    const FileAction *left = *(const FileAction *const *)a;
    const FileAction *right = *(const FileAction *const *)b;
    int order = slice_compare(left->key.text, right->key.text);
    return order ? order : left->is_add - right->is_add;
}

static bool is_replacement(const FileAction *remove, const FileAction *add) {
    return !remove->is_add && add->is_add && slice_equals(remove->key.text, add->key.text);
}

static Status add_data_files(Reading *reading, const Commit *commit, Error *err) {
    FileActions actions = {0};
    for (size_t i = 0; i < commit->file_count; i++)
        if (commit->files[i].data_change)
            TRY(LIST_PUSH(&reading->scratch, actions, &commit->files[i], err));
    if (actions.count)
        qsort(actions.items, actions.count, sizeof *actions.items, compare_actions);
    for (size_t i = 0; i < actions.count; i++) {
        const FileAction *action = actions.items[i];
        if (i + 1 == actions.count || !is_replacement(action, actions.items[i + 1])) {
            TRY(add_file(reading, action, action->is_add ? CHANGE_INSERT : CHANGE_DELETE, NULL,
                         err));
            continue;
        }
        const FileAction *add = actions.items[++i];
        FileAction removed = *add;
        removed.vector = action->vector;
        if (add->vector)
            TRY(add_file(reading, &removed, CHANGE_DELETE, add->vector, err));
        if (action->vector)
            TRY(add_file(reading, add, CHANGE_INSERT, action->vector, err));
    }
    return STATUS_OK;
}

/* Delta Spark's MERGE may rewrite files though it changes no row, and then writes no cdc file. */
static Status is_idle_merge(Reading *reading, const Commit *commit, bool *out, Error *err) {
    Slice text = commits_find(commit, commit->previous, ACTION_COMMIT_INFO);
    const Json *info = NULL;
    if (text.size)
        TRY(json_parse(&reading->parser, text, &info, err));
    const Json *operation = json_member(info, "operation");
    const Json *metrics = json_member(info, "operationMetrics");
    *out = operation && slice_equals(operation->text, SLICE("MERGE")) &&
           json_integer(json_member(metrics, "numTargetRowsInserted"), -1) == 0 &&
           json_integer(json_member(metrics, "numTargetRowsUpdated"), -1) == 0 &&
           json_integer(json_member(metrics, "numTargetRowsDeleted"), -1) == 0;
    return STATUS_OK;
}

static Status add_commits(Reading *reading, Error *err) {
    LIST(const Commit *) commits = {0};
    TRY(commits_read(reading->log->runtime, reading->log->path, reading->first, reading->last, NULL,
                     &reading->commits, err));
    for (const Commit *commit = reading->commits; commit; commit = commit->previous)
        TRY(LIST_PUSH(&reading->scratch, commits, commit, err));
    size_t next_time = 0;
    for (size_t i = commits.count; i-- > 0;) {
        const Commit *commit = commits.items[i];
        bool is_idle;
        while (next_time < reading->times.count &&
               reading->times.items[next_time].version <= commit->version)
            reading->commit.millis = reading->times.items[next_time++].millis;
        reading->commit.version = commit->version;
        TRY(check_new_metadata(reading, commit, err));
        TRY(is_idle_merge(reading, commit, &is_idle, err));
        if (commit->texts[ACTION_CDC].count)
            TRY(add_change_files(reading, commit, err));
        else if (!is_idle)
            TRY(add_data_files(reading, commit, err));
    }
    return STATUS_OK;
}

Status change_feed_read(DeltaLog *log, Snapshot *latest, ChangeBound start, ChangeBound end,
                        const TimeZone *zone, Arena *arena, ChangeFeed *out, Error *err) {
    SCOPED(reading_release)
    Reading reading = {.log = log,
                       .zone = zone,
                       .shape = latest,
                       .parser.budget = arena->budget,
                       .scratch.budget = arena->budget,
                       .arena = arena,
                       .out = out};
    *out = (ChangeFeed){0};
    TRY(find_range(&reading, latest, start, end, err));
    if (reading.last < reading.first)
        return make_schema(&reading, err);
    TRY(snapshot_at_version(log, reading.first, &reading.start, err));
    if (!reading.start)
        return error_set(err, ERR_DELTA_MISSING_DELTA_TABLE, "%s is not a Delta table", log->path);
    TRY(check_recorded(&reading, snapshot_metadata(reading.start), reading.first, err));
    TRY(choose_shape(&reading, latest, err));
    TRY(add_commits(&reading, err));
    TRY(check_schema(&reading, snapshot_metadata(reading.start), reading.first, err));
    return make_schema(&reading, err);
}

Status change_feed_follow(DeltaLog *log, const Snapshot *latest, const Snapshot *shape,
                          int64_t first, int64_t last, const TimeZone *zone, Arena *arena,
                          ChangeFeed *out, Error *err) {
    SCOPED(reading_release)
    Reading reading = {.log = log,
                       .zone = zone,
                       .first = first,
                       .last = last,
                       .shape = shape,
                       .parser.budget = arena->budget,
                       .scratch.budget = arena->budget,
                       .arena = arena,
                       .out = out};
    *out = (ChangeFeed){0};
    for (CommitTime time = {first, INT64_MIN}; time.version <= last; time.version++) {
        int64_t millis;
        TRY(commit_time_read(latest, time.version, &millis, err));
        time.millis = MAX(millis, time.millis + 1);
        TRY(LIST_PUSH(&reading.scratch, reading.times, time, err));
    }
    TRY(add_commits(&reading, err));
    return make_schema(&reading, err);
}
