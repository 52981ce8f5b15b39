/* Lists loose files, settles their format, and hands them to that format's reader. */
#include "table/sources.h"

#include "base/name.h"
#include "expr/prune.h"
#include "formats/files/options.h"
#include "store/session.h"
#include "store/store.h"
#include "table/folders_list.h"
#include "table/scan.h"
#include "table/sources_internal.h"
#include "table/sources_new.h"

/* Spark passes over a subfolder, and read_files asks what to do with it. */
static Status list_files(const ExecContext *context, const FileSourceRequest *request,
                         FileSearch *search, LooseFiles *out, Error *err) {
    Arena *arena = context->expressions->arena;
    const TimeZone *zone = context->expressions->zone;
    TRY(option_zone(&request->options, &zone, err));
    FOR_EACH (location, request->locations)
        TRY(store_take_options(arena->budget, *location, &request->options, err));
    KnownFiles known = search->known;
    TRY(file_search_start(arena, request->locations, &request->options, zone,
                          request->infer_by_default ? SUBFOLDERS_REFUSED : SUBFOLDERS_IGNORED,
                          search, err));
    search->known = known;
    if (request->files) {
        *out = *request->files;
        return STATUS_OK;
    }
    TRY(file_search_find_files(arena, search, out, err));
    return source_drop_unreadable(context->runtime, request, out, err);
}

Status file_source_list(const ExecContext *context, const FileSourceRequest *request,
                        LooseFiles *out, Error *err) {
    return list_files(context, request, &(FileSearch){0}, out, err);
}

Status file_source_list_new(const ExecContext *context, const FileSourceRequest *request,
                            KnownFiles known, LooseFiles *out, Error *err) {
    return list_files(context, request, &(FileSearch){.known = known}, out, err);
}

typedef struct Opening {
    Arena *arena;
    const FileSourceRequest *request;
    FileSource *source;
    const Type *given; /* the user's schema, all nullable; or NULL */
    Fields partition_columns;
    NameIndex partition_names;
    Error *err;
} Opening;

/* A schema that the user gave has the last word on the types. */
static Status read_partitions(Opening *opening, const FileSearch *search, LooseFiles files,
                              bool as_text) {
    FolderTree tree;
    Fields *columns = &opening->partition_columns;
    const Type *hints = opening->request->hints;
    TRY(file_search_make_tree(opening->arena, search, files, &tree, opening->err));
    TRY(folder_tree_infer(opening->arena, &tree, columns, opening->err));
    for (size_t i = 0, position; i < columns->count; i++) {
        if (as_text)
            columns->items[i].type = type_simple(TYPE_STRING);
        if (opening->given && type_find_field(opening->given, columns->items[i].name, &position))
            columns->items[i] = opening->given->fields[position];
        else if (hints && type_find_field(hints, columns->items[i].name, &position))
            columns->items[i].type = hints->fields[position].type;
        TRY(name_index_add(opening->arena, &opening->partition_names, columns->items[i].name, i,
                           opening->err));
    }
    FileSource *source = opening->source;
    TRY(folder_tree_parse(opening->arena, &tree, *columns, source->table.zone, opening->err));
    source->files = tree.files;
    FOR_EACH (file, files)
        source->size_bytes += file->size_bytes;
    return STATUS_OK;
}

/* A column that the files hold has no position yet. */
static Origin origin_of(const Opening *opening, const char *name) {
    const FileSource *source = opening->source;
    const BadRecordPolicy *policy = &source->table.policy;
    Origin origin = {FROM_FILE, 0};
    if (name_index_find(&opening->partition_names, name, &origin.position))
        origin.kind = FROM_PARTITION;
    else if (policy->rescued_column && name_equals(name, policy->rescued_column))
        origin.kind = FROM_RESCUED;
    else if (policy->corrupt_column && name_equals(name, policy->corrupt_column))
        origin.kind = FROM_CORRUPT;
    return origin;
}

/* The given columns that are the format's to fill, or with `keeps_others` all but the partitions'.
 */
static Status pick_given(const Opening *opening, bool keeps_others, const Type **out) {
    Fields fields = {0};
    for (size_t i = 0; i < opening->given->field_count; i++) {
        Origin origin = origin_of(opening, opening->given->fields[i].name);
        if (origin.kind == FROM_FILE || (keeps_others && origin.kind != FROM_PARTITION))
            TRY(LIST_PUSH(opening->arena, fields, opening->given->fields[i], opening->err));
    }
    return type_struct(opening->arena, fields.items, fields.count, out, opening->err);
}

/* At the end, or with `is_sorted` among names that are in order. */
static Status add_text_column(const Opening *opening, const char *name, bool is_sorted,
                              const Type **schema) {
    Fields fields = {0};
    Field added = {.name = name, .type = type_simple(TYPE_STRING), .nullable = true};
    size_t place;
    if (type_find_field(*schema, name, &place) && (*schema)->fields[place].type == added.type &&
        opening->given)
        return STATUS_OK;
    for (place = 0; place < (*schema)->field_count; place++)
        if (is_sorted && strcmp((*schema)->fields[place].name, name) > 0)
            break;
    for (size_t i = 0; i <= (*schema)->field_count; i++)
        TRY(LIST_PUSH(opening->arena, fields,
                      i == place ? added : (*schema)->fields[i - (i > place)], opening->err));
    return type_struct(opening->arena, fields.items, fields.count, schema, opening->err);
}

/* Spark puts the partition columns of a given schema last, and read_files leaves them in place. */
static Status make_schema(const Opening *opening) {
    FileSource *source = opening->source;
    const FormatTable *table = &source->table;
    const Type *schema = opening->given ? opening->given : table->schema;
    if (opening->given && !table->is_helpful && !opening->request->keeps_order)
        TRY(pick_given(opening, true, &schema));
    bool is_asked_for = table->is_helpful && table->policy.corrupt_column &&
                        properties_get(&table->options, "columnNameOfCorruptRecord");
    if (table->needs_corrupt_column || is_asked_for)
        TRY(add_text_column(opening, table->policy.corrupt_column, !is_asked_for, &schema));
    TRY(folder_tree_schema(opening->arena, schema, opening->partition_columns, &source->schema,
                           &source->partition_columns, opening->err));
    return table->policy.rescued_column
               ? add_text_column(opening, table->policy.rescued_column, false, &source->schema)
               : STATUS_OK;
}

static Status find_origins(const Opening *opening) {
    FileSource *source = opening->source;
    const Type *stored = source->table.schema, *schema = source->schema;
    NameIndex names = {0}, seen = {0};
    for (size_t i = 0; i < stored->field_count; i++)
        TRY(name_index_add(opening->arena, &names, stored->fields[i].name, i, opening->err));
    TRY(ARENA_ARRAY(opening->arena, source->origins, schema->field_count + 1, opening->err));
    for (size_t i = 0, position; i < schema->field_count; i++) {
        const char *name = schema->fields[i].name;
        if (name_index_find(&seen, name, &position))
            return error_set(opening->err, ERR_COLUMN_ALREADY_EXISTS,
                             "the files would have two columns named `%s`", name);
        TRY(name_index_add(opening->arena, &seen, name, i, opening->err));
        source->origins[i] = origin_of(opening, name);
        if (source->origins[i].kind != FROM_PARTITION && name_index_find(&names, name, &position))
            source->origins[i] = (Origin){FROM_FILE, position};
    }
    source->origins[schema->field_count].kind = FROM_METADATA;
    return STATUS_OK;
}

static Status start_table(const ExecContext *context, const Opening *opening, LooseFiles files) {
    const FileSourceRequest *request = opening->request;
    FormatTable *table = &opening->source->table;
    const char *encoding = properties_get(&request->options, "encoding");
    *table = (FormatTable){.runtime = context->runtime,
                           .files = files,
                           .zone = context->expressions->zone,
                           .options = request->options,
                           .encoding =
                               encoding ? encoding : properties_get(&request->options, "charset"),
                           .guess = request->guess,
                           .is_helpful = request->infer_by_default};
    /* read_files finds the spelling of times by itself, unless it is given one. */
    FormatSettings settings = context->expressions->formats;
    settings.legacy_times &= !table->is_helpful ||
                             properties_get(&request->options, "dateFormat") ||
                             properties_get(&request->options, "timestampFormat");
    TRY(format_settings_apply(opening->arena, settings, request->options, &table->options,
                              opening->err));
    TRY(option_zone(&request->options, &table->zone, opening->err));
    if (!opening->source->format->has_records)
        return STATUS_OK;
    return bad_record_policy_read(opening->arena, &request->options, opening->given, &table->policy,
                                  opening->err);
}

/* The hint, with those fields of the structs that were found which it lacks. */
static Status apply_hint(const Opening *opening, const Type *hint, const Type *found,
                         const Type **out) {
    *out = hint;
    if (hint->kind != found->kind || !type_is_nested(hint))
        return STATUS_OK;
    Fields fields = {0};
    size_t position;
    for (size_t i = 0; i < hint->field_count; i++) {
        Field field = hint->fields[i];
        if (type_find_field(found, field.name, &position)) {
            field.name = found->fields[position].name; /* keys are read by their exact spelling */
            TRY(apply_hint(opening, field.type, found->fields[position].type, &field.type));
        }
        TRY(LIST_PUSH(opening->arena, fields, field, opening->err));
    }
    for (size_t i = 0; hint->kind == TYPE_STRUCT && i < found->field_count; i++)
        if (!type_find_field(hint, found->fields[i].name, &position))
            TRY(LIST_PUSH(opening->arena, fields, found->fields[i], opening->err));
    return type_with_fields(opening->arena, hint, fields, out, opening->err);
}

enum { MOST_SHARED_FILES = 2000, SHARED_FILE_OVERHEAD_BYTES = 16 << 10 };

typedef struct Sharing {
    const LooseFile *files;
    Arena *holders; /* one for each */
} Sharing;

static StatusCode share_file(void *context, size_t task, Error *err) {
    const Sharing *sharing = context;
    return input_share(&sharing->holders[task], sharing->files[task].path, 0, SMALL_REMOTE_BYTES,
                       err);
}

/* Inferring a schema opens each file several times, so remote ones are fetched side by side and
 * kept for the statement, as far as a part of the memory goes. */
static Status share_files(const Opening *opening) {
    Arena *arena = opening->arena;
    LooseFiles files = opening->source->table.files;
    if (!files.count || !store_is_remote(files.items->path))
        return STATUS_OK;
    Sharing sharing = {.files = files.items};
    size_t count = 0;
    for (uint64_t bytes = 0; count < MIN(files.count, MOST_SHARED_FILES) &&
                             bytes < budget_limit_bytes(arena->budget) / 16;
         count++)
        bytes +=
            MIN(files.items[count].size_bytes, SMALL_REMOTE_BYTES) + SHARED_FILE_OVERHEAD_BYTES;
    TRY(ARENA_ARRAY(arena, sharing.holders, count, opening->err));
    for (size_t i = 0; i < count; i++)
        sharing.holders[i].budget = arena->budget;
    StatusCode status =
        store_run(arena->budget, files.items->path, count, share_file, &sharing, opening->err);
    for (size_t i = 0; i < count; i++)
        arena_adopt(arena, &sharing.holders[i]);
    return status;
}

/* A hint never adds a column, which would be all NULL, and Parquet has its own types. */
static Status open_format(const Opening *opening) {
    const FileFormat *format = opening->source->format;
    FormatTable *table = &opening->source->table;
    if (format->has_records && !table->schema)
        TRY(share_files(opening));
    table->is_exact = opening->request->hints;
    table->hints = table->schema || !format->has_records ? NULL : opening->request->hints;
    for (size_t i = 0; table->hints && i < table->hints->field_count; i++)
        TRY(name_index_add(opening->arena, &table->hint_names, table->hints->fields[i].name, i,
                           opening->err));
    if (!table->hints || format->takes_hints)
        return format->open(table, opening->arena, opening->err);
    table->guess = NULL;
    TRY(format->open(table, opening->arena, opening->err));
    Fields fields = {0};
    for (size_t i = 0; i < table->schema->field_count; i++) {
        Field field = table->schema->fields[i];
        const Type *hint = format_hint(table, field.name);
        if (hint)
            TRY(apply_hint(opening, hint, field.type, &field.type));
        TRY(LIST_PUSH(opening->arena, fields, field, opening->err));
    }
    TRY(type_struct(opening->arena, fields.items, fields.count, &table->schema, opening->err));
    table->splits.count = 0;
    return format->open(table, opening->arena, opening->err);
}

Status file_source_open(const ExecContext *context, const FileSourceRequest *request,
                        FileSource **out, Error *err) {
    Arena *arena = context->expressions->arena;
    FileSource *source;
    TRY(ARENA_NEW(arena, source, err));
    Opening opening = {.arena = arena, .request = request, .source = source, .err = err};
    FileSearch search = {0};
    LooseFiles files;
    if (request->format && !file_format_find(request->format))
        return source_refuse_format(request, err);
    TRY(list_files(context, request, &search, &files, err));
    if (request->schema)
        TRY(type_as_nullable(arena, request->schema, &opening.given, err));
    else if (!files.count && !(request->format && name_equals(request->format, "text")))
        return error_set(err, ERR_UNABLE_TO_INFER_SCHEMA, "%s holds no file with data",
                         request->locations.count ? request->locations.items[0] : "no path");
    TRY(source_choose_format(request, files, &source->format, err));
    TRY(start_table(context, &opening, files));
    TRY(read_partitions(&opening, &search, files,
                        context->expressions->formats.keeps_partitions_as_text));
    if (opening.given)
        TRY(pick_given(&opening, false, &source->table.schema));
    TRY(open_format(&opening));
    if (request->guess)
        request->guess->split_count = source->table.splits.count;
    TRY(make_schema(&opening));
    if (source->format->next)
        TRY(find_origins(&opening));
    *out = source;
    return STATUS_OK;
}

Status file_source_reuse(const ExecContext *context, const FileSource *source, FileSource **out,
                         Error *err) {
    TRY(ARENA_NEW(context->expressions->arena, *out, err));
    **out = *source;
    (*out)->table.runtime = context->runtime;
    (*out)->table.warning = NULL;
    return STATUS_OK;
}

Status file_source_of_files(Arena *arena, const Type *schema, Positions partition_columns,
                            const FileSelection *selection, FileSource **out, Error *err) {
    TRY(ARENA_NEW(arena, *out, err));
    **out = (FileSource){.files = {selection->files.items, selection->files.count, 0},
                         .schema = schema,
                         .partition_columns = partition_columns};
    FOR_EACH (file, selection->files)
        (*out)->size_bytes += (uint64_t)file->size_bytes;
    return STATUS_OK;
}

const Type *file_source_schema(const FileSource *source) {
    return source->schema;
}

Positions file_source_partition_columns(const FileSource *source) {
    return source->partition_columns;
}

size_t file_source_file_count(const FileSource *source) {
    return source->files.count;
}

uint64_t file_source_size_bytes(const FileSource *source) {
    return source->size_bytes;
}

const Error *file_source_warning(const FileSource *source) {
    return source->table.warning;
}

Status file_source_metadata_field(Arena *arena, const FileSource *source, Field *out, Error *err) {
    return loose_metadata_field(arena, !source->format || source->format == &PARQUET_FORMAT, out,
                                err);
}

typedef struct Candidate {
    const ScanSpec *spec;
    const DataFile *file;
} Candidate;

static Status partition_bounds(void *state, FieldPath path, Bounds *out, Error *err) {
    const Candidate *candidate = state;
    const ScanSpec *spec = candidate->spec;
    for (size_t i = 0; i < spec->partition_columns.count - candidate->file->is_change_file; i++) {
        if (spec->partition_columns.items[i] != path.steps[0])
            continue;
        TRY(vector_constant(spec->runtime->budget, spec->layout.items[path.steps[0]].type,
                            candidate->file->partition_values[i], 1, &out->min, err));
        out->max = vector_retain(out->min);
        out->exact = true;
    }
    return STATUS_OK;
}

/* A copy of the files, with the actions in which `_metadata` looks for their times. */
static Status add_times(Arena *arena, const FileSource *source, DataFile **files, Error *err) {
    FileAction *actions;
    TRY(ARENA_ARRAY(arena, actions, source->files.count, err));
    TRY(ARENA_ARRAY(arena, *files, source->files.count, err));
    for (size_t i = 0; i < source->files.count; i++) {
        actions[i].time_millis = source->table.files.items[i].modified_micros / 1000;
        (*files)[i] = source->files.items[i];
        (*files)[i].action = &actions[i];
    }
    return STATUS_OK;
}

Status file_source_scan(const ExecContext *context, const FileSource *source, const Type *schema,
                        Layout layout, Positions wanted, Expr *filter, Operator **out, Error *err) {
    Arena *arena = context->expressions->arena;
    ScanSpec *spec;
    TRY(ARENA_NEW(arena, spec, err));
    *spec = (ScanSpec){.runtime = context->runtime,
                       .schema = schema,
                       .layout = layout,
                       .partition_columns = source->partition_columns,
                       .filter = filter,
                       .skip = filter,
                       .ends_with_metadata = schema->field_count > source->schema->field_count};
    DataFile *files = source->files.items;
    if (spec->ends_with_metadata && source->format)
        TRY(add_times(arena, source, &files, err));
    uint8_t *keep; /* the files whose partition values can pass the filter */
    TRY(ARENA_ARRAY(arena, keep, source->files.count, err));
    DataFiles chosen = {0};
    for (size_t i = 0; i < source->files.count; i++) {
        keep[i] = 1;
        if (filter && spec->partition_columns.count)
            TRY(prune(arena->budget, filter, &layout, partition_bounds,
                      &(Candidate){spec, &files[i]}, 1, &keep[i], err));
        if (keep[i])
            TRY(LIST_PUSH(arena, chosen, files[i], err));
    }
    return source->origins
               ? source_scan_format(context, source, schema, files, keep, layout, wanted, filter,
                                    out, err)
               : table_scan(context, spec, chosen.items, chosen.count, wanted, out, err);
}
