/* Row ids are handed out anew for each attempt to commit, so those of racing writers never meet. */
#include "delta/row_ids.h"

#include <inttypes.h>

#include "base/system.h"
#include "delta/file_actions.h"
#include "delta/properties.h"
#include "delta/state.h"
#include "formats/json/json_tree.h"

static Status name_column(Arena *arena, TableProperty property, const char *prefix,
                          const Metadata *old, Metadata *metadata, Error *err) {
    const char *name = old ? property_text(old, property) : NULL;
    char uuid[UUID_TEXT_BYTES];
    size_t index;
    system_uuid(uuid);
    if (!name)
        name = property_text(metadata, property);
    if (!name)
        TRY(arena_printf(arena, &name, err, "%s%s", prefix, uuid));
    if (type_find_field(metadata->schema, name, &index))
        return error_set(err, ERR_DELTA_ADDING_COLUMN_WITH_INTERNAL_NAME_FAILED,
                         "the name `%s` is reserved for row tracking", name);
    return properties_set(arena, &metadata->configuration, property_key(property), name, err);
}

Status row_ids_name_columns(Arena *arena, const Protocol *protocol, const Metadata *old,
                            Metadata *metadata, Error *err) {
    if (!protocol_has_feature(protocol, "rowTracking"))
        return STATUS_OK;
    if (property_number(metadata, PROPERTY_ROW_TRACKING) &&
        property_number(metadata, PROPERTY_ROW_IDS_SUSPENDED))
        return error_set(
            err, ERR_DELTA_ROW_TRACKING_ILLEGAL_PROPERTY_COMBINATION,
            "delta.enableRowTracking and delta.rowTrackingSuspended cannot both be true");
    TRY(name_column(arena, PROPERTY_ROW_ID_COLUMN, "_row-id-col-", old, metadata, err));
    return name_column(arena, PROPERTY_ROW_VERSION_COLUMN, "_row-commit-version-col-", old,
                       metadata, err);
}

/* The highest row id that was ever handed out, or -1. */
static Status read_mark(const Snapshot *snapshot, int64_t *mark, Error *err) {
    Budget *budget = snapshot->runtime->budget;
    SCOPED(arena_release) Arena arena = {.budget = budget};
    SCOPED(json_parser_release) JsonParser parser = {.budget = budget};
    const char *configuration;
    const Json *root;
    TRY(snapshot_domain(snapshot, ROW_TRACKING_DOMAIN, &arena, &configuration, err));
    if (!configuration)
        return STATUS_OK;
    TRY(json_parse(&parser, slice_of(configuration), &root, err));
    *mark = json_integer(json_member(root, "rowIdHighWaterMark"), -1);
    return STATUS_OK;
}

/* Raises the mark past the file's ids, which it is given if it has none. */
static Status cover(OpenAdd *add, int64_t *mark, Error *err) {
    int64_t last;
    if (add->base_row_id < 0 && add->row_count < 0)
        return error_set(err, ERR_DELTA_ROW_ID_ASSIGNMENT_WITHOUT_STATS,
                         "a file whose statistics lack numRecords cannot be given row ids");
    if ((add->base_row_id < 0 && __builtin_add_overflow(*mark, 1, &add->base_row_id)) ||
        __builtin_add_overflow(add->base_row_id, MAX(add->row_count, 0) - 1, &last))
        return error_set(err, ERR_LIMIT_EXCEEDED, "the table has run out of row ids");
    *mark = MAX(*mark, last);
    return STATUS_OK;
}

Status row_ids_print_actions(Slice actions, const OpenAdds *adds, const Protocol *protocol,
                             const Snapshot *base, Bytes *out, Error *err) {
    bool assigns = adds->count && protocol_has_feature(protocol, "rowTracking") &&
                   !(base && property_number(snapshot_metadata(base), PROPERTY_ROW_IDS_SUSPENDED));
    int64_t old_mark = -1;
    if (assigns && base)
        TRY(read_mark(base, &old_mark, err));
    int64_t mark = MAX(old_mark, -1);
    FOR_EACH (given, *adds)
        if (assigns && given->base_row_id >= 0)
            TRY(cover(&(OpenAdd){.row_count = given->row_count, .base_row_id = given->base_row_id},
                      &mark, err));
    size_t printed = 0;
    FOR_EACH (given, *adds) {
        OpenAdd add = *given;
        if (assigns)
            TRY(cover(&add, &mark, err));
        if (assigns && add.row_commit_version < 0)
            add.row_commit_version = base ? base->version + 1 : 0;
        TRY(bytes_append(out, actions.data + printed, add.position - printed, err));
        TRY(file_action_print_end(add.base_row_id, add.row_commit_version, out, err));
        printed = add.position;
    }
    TRY(bytes_append_slice(out, slice_from(actions, printed), err));
    if (mark == old_mark)
        return STATUS_OK;
    return bytes_printf(out, err,
                        "{\"domainMetadata\":{\"domain\":\"" ROW_TRACKING_DOMAIN
                        "\",\"configuration\":\"{\\\"rowIdHighWaterMark\\\":%" PRId64
                        "}\",\"removed\":false}}\n",
                        mark);
}
