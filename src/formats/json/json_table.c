/* Opening JSON files: their splits, and their schema. */
#include "formats/json/json_table.h"

#include "base/progress.h"
#include "column/text.h"
#include "formats/json/json_template.h"
#include "formats/json/json_tree.h"

enum { SMALL_FILE_BYTES = 1 << 20 }; /* that is not worth a look at whether it can be split */

Status json_report_record(BadRecords *bad, const JsonRecords *records, const JsonRecord *record,
                          uint32_t row, Error *err) {
    if (record->value)
        error_format(err, ERR_MALFORMED_JSON, "it is no JSON object, nor an array of those");
    Slice text = text_excerpt(record->text);
    if (memchr(text.data, '\0', MIN(text.size, 2)))
        error_format(err, ERR_MALFORMED_JSON,
                     "the file is not UTF-8 text, and may be UTF-16. Name its encoding, as with "
                     "encoding => 'UTF-16LE'");
    else if (!records->is_stream && text_is_utf8(record->text))
        error_format_prefix(
            err, "cannot read <%.*s>%s", SLICE_ARGS(text),
            record->value ? "" : " (for records that span lines, pass multiLine => true)");
    err->error_class = ERR_MALFORMED_RECORD_IN_PARSING__WITHOUT_SUGGESTION;
    return bad_records_add(
        bad, (RecordPlace){row, record->text, records->lines.input, record->offset}, err);
}

typedef struct Findings {
    Arena arena;
    JsonEvidence evidence;
    bool has_bad_record;
} Findings;

typedef struct Inference {
    const FormatTable *table;
    FormatSample sample;
    Findings *findings; /* of each worker */
} Inference;

/* A template of the evidence so far, which passes over the lines that would add nothing to it. It
 * is made anew each time that the parser has had to read twice as much. */
typedef struct Sieve {
    Arena arena;
    JsonTemplate *template;
    size_t parsed_bytes, due_bytes;
} Sieve;

static void sieve_release(Sieve *sieve) {
    arena_release(&sieve->arena);
    sieve->template = NULL;
}

static Status sieve_renew(Sieve *sieve, const JsonEvidence *evidence, const JsonOptions *options,
                          Error *err) {
    enum { LEAST_BYTES = 16 << 10, BYTES_PER_KEY = 128 };
    size_t least = LEAST_BYTES + evidence->members.count * BYTES_PER_KEY;
    if (sieve->parsed_bytes < MAX(least, sieve->due_bytes) || !evidence->members.count)
        return STATUS_OK;
    sieve_release(sieve);
    sieve->due_bytes = 2 * sieve->parsed_bytes;
    JsonTemplateRequest request = {.options = options, .sample = evidence};
    /* A type that is past a limit may yet become a STRING. */
    if (json_evidence_type(&sieve->arena, evidence, options, &request.type, err) != STATUS_OK)
        return err->error_class == ERR_OUT_OF_MEMORY ? STATUS_FAILED : STATUS_OK;
    return request.type ? json_template_create(&sieve->arena, request, &sieve->template, err)
                        : STATUS_OK;
}

static StatusCode examine_split(void *context, size_t split, size_t worker, Error *err) {
    const FormatTable *table = ((Inference *)context)->table;
    const JsonOptions *options = &((JsonTable *)table->state)->options;
    Findings *findings = &((Inference *)context)->findings[worker];
    SCOPED(sieve_release) Sieve sieve = {.arena.budget = findings->arena.budget};
    SCOPED(json_records_close) JsonRecords records = {0};
    FormatSample sample = ((Inference *)context)->sample;
    TRY(json_records_open(table, sample.splits.items[split], options->dialect, &records, err));
    uint64_t start = records.lines.block_offset;
    for (bool has_more = true;
         has_more && records.lines.block_offset - start < sample.split_bytes;) {
        JsonRecord record;
        if (json_records_at_line(&records)) {
            TRY(sieve_renew(&sieve, &findings->evidence, options, err));
            if (sieve.template)
                TRY(json_template_pass(sieve.template, &records.lines.rest, err));
        }
        TRY(json_records_take(&records, &record, err));
        sieve.parsed_bytes += record.text.size;
        if (!record.text.data)
            TRY(json_records_refill(&records, &has_more, err));
        else if (json_is(record.value, JSON_OBJECT))
            TRY(json_evidence_add(&findings->arena, &findings->evidence, record.value, options,
                                  err));
        else if (bad_records_fail(&table->policy))
            return json_report_record(&(BadRecords){.policy = &table->policy}, &records, &record, 0,
                                      err);
        else
            findings->has_bad_record = true;
    }
    return STATUS_OK;
}

static void release_findings(void *findings) {
    arena_release(&((Findings *)findings)->arena);
}

static Status infer_schema(FormatTable *table, Arena *arena, Error *err) {
    SCOPED(arena_release) Arena scratch = {.budget = arena->budget};
    size_t workers = runtime_threads(table->runtime);
    Findings *findings;
    TRY(ARENA_ARRAY(&scratch, findings, workers, err));
    for (size_t i = 0; i < workers; i++) {
        findings[i].arena.budget = arena->budget;
        TRY(arena_defer(&scratch, release_findings, &findings[i], err));
    }
    FileSplit room[FORMAT_SAMPLE_SPLITS];
    format_consider_guess(table);
    FormatSample sample = format_sample(table, room);
    TRY(progress_run(table->runtime, sample.splits.count, examine_split,
                     &(Inference){table, sample, findings}, err));
    JsonTable *json = table->state;
    json->sample.kinds = 1U << JSON_OBJECT;
    bool shows_bad = table->policy.mode == BAD_RECORDS_PERMISSIVE;
    for (size_t i = 0; i < workers; i++) {
        TRY(json_evidence_merge(arena, &json->sample, &findings[i].evidence, err));
        table->needs_corrupt_column |= shows_bad && findings[i].has_bad_record;
    }
    TRY(json_evidence_type(arena, &json->sample, &json->options, &table->schema, err));
    if (!table->schema && table->is_helpful && !table->needs_corrupt_column)
        return error_set(err, ERR_UNABLE_TO_INFER_SCHEMA,
                         "%s has no record with a value, so it has no columns; pass a schema",
                         table->files.items[0].path);
    return table->schema ? STATUS_OK : type_struct(arena, NULL, 0, &table->schema, err);
}

static Status check_type(const char *column, const Type *type, Error *err) {
    if (type->kind == TYPE_MAP && type->fields[0].type->kind != TYPE_STRING)
        return error_set(err, ERR_UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE,
                         "the keys of JSON are strings, but the column `%s` has a %s", column,
                         type_name(type).text);
    for (size_t i = 0; i < type->field_count; i++)
        TRY(check_type(column ? column : type->fields[i].name, type->fields[i].type, err));
    return STATUS_OK;
}

static Status add_splits(FormatTable *table, Arena *arena, size_t file, Error *err) {
    FileSplit whole = {file, 0, UINT64_MAX};
    if (table->files.items[file].size_bytes <= SMALL_FILE_BYTES)
        return LIST_PUSH(arena, table->splits, whole, err);
    SCOPED(json_records_close) JsonRecords records = {0};
    TRY(json_records_open(table, whole, ((JsonTable *)table->state)->options.dialect, &records,
                          err));
    return records.is_stream ? LIST_PUSH(arena, table->splits, whole, err)
                             : text_lines_split(table, arena, file, err);
}

static Status make_variant_schema(FormatTable *table, Arena *arena, const char *name, Error *err) {
    const Type *given = table->schema;
    Field field = {.name = name, .type = type_simple(TYPE_VARIANT), .nullable = true};
    TRY(type_struct(arena, &field, 1, &table->schema, err));
    if (given && !type_equals(given, table->schema))
        return error_set(err, ERR_INVALID_SINGLE_VARIANT_COLUMN,
                         "with singleVariantColumn, the schema is `%s` VARIANT", name);
    return STATUS_OK;
}

StatusCode json_table_open(FormatTable *table, Arena *arena, Error *err) {
    JsonTable *json;
    TRY(ARENA_NEW(arena, json, err));
    table->state = json;
    TRY(json_options_read(arena, &table->options, table->zone, PATTERN_PARSES, &json->options,
                          err));
    json->options.keeps_spelling = true;
    json->options.is_exact = table->is_exact;
    json->options.keeps_digits = table->is_helpful;
    json->options.empty_is_null = table->policy.mode == BAD_RECORDS_REFUSED;
    json->variant_column = properties_get(&table->options, "singleVariantColumn");
    for (size_t file = 0; file < table->files.count; file++)
        TRY(add_splits(table, arena, file, err));
    if (json->variant_column)
        return make_variant_schema(table, arena, json->variant_column, err);
    return table->schema ? check_type(NULL, table->schema, err) : infer_schema(table, arena, err);
}
