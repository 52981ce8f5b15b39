/* Types and spellings from the values, with the splits examined on all threads. Once a column has
 * shown a kind, plain cells of that kind tell nothing new, and are passed over in bulk. */
#include "base/progress.h"
#include "formats/csv/csv_internal.h"

/* With a schema, the rest is not looked at if this much is spelled plainly. */
enum { GLANCE_BYTES = 1 << 20 };
/* Plain cells were passed over, so the counts of digits may be too low. */
#define SEEN_SKIPPED (UINT32_C(1) << 31)

void csv_examine_cells(const CsvOptions *options, const CsvRecords *records, size_t field,
                       size_t first, Selection rows, CellEvidence *evidence) {
    Slice null_value = options->cells.null_value, cells[CSV_PLAIN_ROWS];
    bool has_specials = csv_has_specials(options);
    size_t count = 0;
    FOR_EACH_ROW (row, rows) {
        Slice text = csv_raw_field(records, first + row, field);
        csv_unquote(&options->dialect, &text);
        if (slice_equals(text, null_value)) {
            evidence->common.seen |= text.size ? SEEN_NULL_VALUE : 0;
            continue;
        }
        cells[count] = csv_trim(text, true, true);
        if (UNLIKELY(has_specials) && csv_parse_special(options, cells[count], &(double){0}))
            evidence->common.seen |= SEEN_SCIENTIFIC;
        else
            count += cells[count].size > 0;
    }
    cell_observe(&options->cells, cells, count, evidence);
}

static uint32_t all_seen(const CellEvidence *evidence) {
    return evidence->common.seen | evidence->by_mark[MARK_POINT].seen |
           evidence->by_mark[MARK_COMMA].seen;
}

/* Whether the column may become a DECIMAL, as wide as its widest number. */
static bool needs_digits(const CellEvidence *evidence) {
    uint32_t seen = all_seen(evidence);
    return !evidence->has_type && !(seen & SEEN_TEXT) &&
           (seen & SEEN_HUGE || (seen & SEEN_PRECISE && seen & (SEEN_FRACTION | SEEN_SCIENTIFIC)));
}

TypeKind csv_settled_kind(const CsvOptions *options, const CellEvidence *evidence) {
    uint32_t seen = evidence->common.seen;
    bool has_points = evidence->by_mark[MARK_POINT].seen & SEEN_FRACTION &&
                      evidence->marks_ruled_out & 1U << MARK_COMMA;
    TypeKind kind = has_points            ? TYPE_DOUBLE
                    : seen & SEEN_LONG    ? TYPE_LONG
                    : seen & SEEN_INT     ? TYPE_INT
                    : seen & SEEN_DATE    ? TYPE_DATE
                    : seen & SEEN_BOOLEAN ? TYPE_BOOLEAN
                                          : TYPE_NULL;
    bool has_patterns = options->cells.patterns.date || options->cells.patterns.timestamp;
    bool minds_patterns = kind == TYPE_DATE || options->cells.inference != INFER_AS_SPARK;
    if (needs_digits(evidence) || csv_has_specials(options) || (has_patterns && minds_patterns) ||
        !csv_has_plain_cells(options, type_simple(kind)))
        return TYPE_NULL;
    return kind;
}

void csv_examine_column(const CsvOptions *options, const CsvRecords *records, size_t field,
                        bool may_skip, CellEvidence *evidence) {
    int64_t values[CSV_PLAIN_ROWS];
    uint32_t others[CSV_PLAIN_ROWS];
    for (size_t first = 0; first < records->count && !cell_evidence_is_final(evidence);
         first += CSV_PLAIN_ROWS) {
        Selection rows = selection_all((uint32_t)MIN(records->count - first, CSV_PLAIN_ROWS));
        TypeKind kind = may_skip ? csv_settled_kind(options, evidence) : TYPE_NULL;
        if (kind != TYPE_NULL) {
            size_t left = csv_read_plain(kind, records, field, first, rows.count, values, others);
            evidence->common.seen |= left < rows.count ? SEEN_SKIPPED : 0;
            rows = (Selection){others, (uint32_t)left};
        }
        csv_examine_cells(options, records, field, first, rows, evidence);
    }
}

static bool kinds_cover(CellKinds sample, CellKinds all, uint32_t harmless, bool minds_digits) {
    return !((sample.seen ^ all.seen) & ~harmless) &&
           (!minds_digits ||
            (sample.whole_digits == all.whole_digits && sample.scale == all.scale));
}

bool csv_sample_covers(const CellEvidence *sample, const CellEvidence *all) {
    uint32_t harmless = SEEN_SKIPPED | (cell_evidence_is_empty(sample) ? 0 : SEEN_NULL_VALUE);
    if (sample->common.seen & SEEN_LONG)
        harmless |= SEEN_INT;
    if (sample->by_mark[MARK_POINT].seen & SEEN_FRACTION &&
        !(all_seen(sample) & (SEEN_PRECISE | SEEN_HUGE)))
        harmless |= SEEN_INT | SEEN_LONG | SEEN_SCIENTIFIC;
    bool minds_digits = needs_digits(all);
    for (DecimalMark mark = 0; mark < MARK_COUNT; mark++)
        if (!kinds_cover(sample->by_mark[mark], all->by_mark[mark], harmless, minds_digits))
            return false;
    return kinds_cover(sample->common, all->common, harmless, minds_digits) &&
           sample->marks_ruled_out == all->marks_ruled_out &&
           sample->orders_ruled_out == all->orders_ruled_out &&
           strcmp(sample->unit.text, all->unit.text) == 0;
}

typedef struct Inference {
    const CsvTable *table;
    FormatSample sample;
    bool may_skip;
    CellEvidence *evidence; /* for each worker, then column */
} Inference;

/* Stops early once it has read `*bytes_left`. */
static Status examine(const CsvTable *table, FileSplit split, bool may_skip, CellEvidence *evidence,
                      uint64_t *bytes_left, Error *err) {
    SCOPED(csv_split_close) CsvRecords records = {0};
    TRY(csv_split_open(table, split, &records, err));
    do {
        uint64_t start = records.next_offset;
        TRY(runtime_check(table->base->runtime, err));
        TRY(csv_records_next(&records, err));
        for (size_t i = 0; i < table->field_count; i++)
            csv_examine_column(&table->options, &records, i, may_skip, &evidence[i]);
        *bytes_left -= MIN(*bytes_left, records.next_offset - start);
    } while (records.count && *bytes_left);
    return STATUS_OK;
}

static StatusCode examine_split(void *context, size_t split, size_t worker, Error *err) {
    const Inference *inference = context;
    const CsvTable *table = inference->table;
    return examine(table, inference->sample.splits.items[split], inference->may_skip,
                   &inference->evidence[worker * table->field_count],
                   &(uint64_t){inference->sample.split_bytes}, err);
}

static Status examine_splits(const CsvTable *table, bool may_skip, CellEvidence *evidence,
                             Error *err) {
    const Runtime *runtime = table->base->runtime;
    size_t count = table->field_count, total = runtime_threads(runtime) * count;
    SCOPED(memory_free) CellEvidence *shares = NULL;
    TRY(MEMORY_ARRAY(runtime->budget, shares, total, err));
    for (size_t i = 0; i < total; i++)
        shares[i] = evidence[i % count];
    FileSplit room[FORMAT_SAMPLE_SPLITS];
    FormatSample sample = format_sample(table->base, room);
    TRY(progress_run(runtime, sample.splits.count, examine_split,
                     &(Inference){table, sample, may_skip, shares}, err));
    for (size_t i = 0; i < total; i++)
        cell_evidence_add(&evidence[i % count], &shares[i]);
    return STATUS_OK;
}

static Status examine_all(CsvTable *table, Arena *arena, CellEvidence *evidence, Error *err) {
    TRY(examine_splits(table, true, evidence, err));
    bool lacks_digits = false;
    for (size_t i = 0; i < table->field_count; i++)
        lacks_digits |= evidence[i].common.seen & SEEN_SKIPPED && needs_digits(&evidence[i]);
    if (lacks_digits)
        TRY(examine_splits(table, false, evidence, err));
    for (size_t i = 0; i < table->field_count; i++)
        evidence[i].common.seen &= ~SEEN_SKIPPED;
    if (!format_is_guessed(table->base))
        return STATUS_OK;
    TRY(ARENA_ARRAY(arena, table->sample, table->field_count, err));
    memcpy(table->sample, evidence, table->field_count * sizeof *evidence);
    return STATUS_OK;
}

static Status gather_evidence(CsvTable *table, Arena *arena, CellEvidence *evidence, Error *err) {
    const FormatTable *base = table->base;
    const CellOptions *options = &table->options.cells;
    bool is_open = false;
    for (size_t i = 0; i < table->field_count; i++) {
        const Field *field = &table->schema->fields[i];
        evidence[i] =
            cell_evidence_start(options, base->schema ? field->type : cell_hint(base, field->name));
        is_open |= !cell_evidence_is_final(&evidence[i]);
    }
    if (is_open && base->schema) {
        uint64_t bytes_left = GLANCE_BYTES;
        for (size_t i = 0; i < base->splits.count && bytes_left; i++)
            TRY(examine(table, base->splits.items[i], false, evidence, &bytes_left, err));
        is_open = false;
        for (size_t i = 0; i < table->field_count && !bytes_left; i++)
            is_open |= !cell_evidence_is_plain(options, &evidence[i]);
    }
    return is_open ? examine_all(table, arena, evidence, err) : STATUS_OK;
}

Status csv_infer_types(CsvTable *table, Arena *arena, Error *err) {
    const CellOptions *options = &table->options.cells;
    SCOPED(memory_free) CellEvidence *evidence = NULL;
    TRY(MEMORY_ARRAY(arena->budget, evidence, table->field_count, err));
    TRY(gather_evidence(table, arena, evidence, err));
    Fields fields = {0};
    TRY(ARENA_ARRAY(arena, table->fields, table->field_count, err));
    for (size_t i = 0; i < table->field_count; i++) {
        if (options->inference == INFER_CAREFULLY && table->is_unnamed && table->is_unnamed[i] &&
            cell_evidence_is_empty(&evidence[i]))
            continue;
        table->fields[fields.count] = i;
        evidence[fields.count] = evidence[i];
        TRY(LIST_PUSH(arena, fields, table->schema->fields[i], err));
    }
    TRY(cell_decide_fields(table->base, arena, options, fields, evidence, &table->spellings, err));
    return type_struct(arena, fields.items, fields.count, &table->schema, err);
}
