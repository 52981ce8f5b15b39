/* Columns break into pages at different rows, so pages are pruned one field at a time: the
 * predicate sees that field's pages, and knows nothing of the other stored fields. */
#include "table/file_prune.h"

#include <stdlib.h>

#include "expr/prune.h"

/* Each costs a pass over the whole predicate. */
enum { MAX_PAGE_FIELDS = 16 };

typedef struct Question {
    const FilePruner *pruner;
    uint32_t count;
    FilePruner *recorder; /* for row groups */
    FieldPath path;       /* for pages */
    Bounds pages;
} Question;

static Status partition_bounds(const Question *question, size_t column, Bounds *out, Error *err) {
    const ScanSpec *spec = question->pruner->spec;
    TRY(vector_constant(spec->runtime->budget, spec->schema->fields[column].type,
                        *question->pruner->partition_values[column], question->count, &out->min,
                        err));
    out->max = vector_retain(out->min);
    out->exact = true;
    return STATUS_OK;
}

static Status row_group_bounds(FilePruner *pruner, FieldPath path, Bounds *out, Error *err) {
    if (pruner->paths.count < MAX_PAGE_FIELDS) {
        size_t *steps;
        TRY(ARENA_ARRAY(pruner->arena, steps, path.depth, err));
        memcpy(steps, path.steps, path.depth * sizeof *steps);
        TRY(LIST_PUSH(pruner->arena, pruner->paths, ((FieldPath){steps, path.depth}), err));
    }
    return parquet_row_group_bounds(pruner->file, pruner->spec->schema, path, out, err);
}

static StatusCode answer(void *state, FieldPath path, Bounds *out, Error *err) {
    Question *question = state;
    if (scan_makes_up(question->pruner->spec, path.steps[0]))
        return STATUS_OK;
    if (question->pruner->partition_values[path.steps[0]])
        return path.depth == 1 ? partition_bounds(question, path.steps[0], out, err) : STATUS_OK;
    if (question->recorder)
        return row_group_bounds(question->recorder, path, out, err);
    const Bounds *pages = &question->pages;
    if (path.depth == question->path.depth &&
        memcmp(path.steps, question->path.steps, path.depth * sizeof *path.steps) == 0)
        *out = (Bounds){.min = vector_retain(pages->min),
                        .max = vector_retain(pages->max),
                        .null_count = vector_retain(pages->null_count),
                        .row_count = vector_retain(pages->row_count)};
    return STATUS_OK;
}

static Status ask(Question *question, Arena *arena, uint8_t **keep, Error *err) {
    const ScanSpec *spec = question->pruner->spec;
    TRY(ARENA_ARRAY(arena, *keep, question->count, err));
    memset(*keep, 1, question->count);
    return prune(spec->runtime->budget, spec->skip, &spec->layout, answer, question,
                 question->count, *keep, err);
}

Status file_pruner_start(FilePruner *pruner, Arena *arena, Error *err) {
    Question question = {.pruner = pruner,
                         .count = (uint32_t)parquet_row_group_count(pruner->file),
                         .recorder = pruner};
    pruner->arena = arena;
    if (!pruner->spec->skip || !question.count)
        return STATUS_OK;
    return ask(&question, arena, &pruner->keep_row_group, err);
}

static Status add_page_gaps(const FilePruner *pruner, size_t row_group, FieldPath path,
                            Arena *arena, RowRanges *out, Error *err) {
    SCOPED(bounds_release) Bounds pages = {0};
    TRY(parquet_page_bounds(pruner->file, row_group, pruner->spec->schema, path, &pages, err));
    if (!pages.row_count || pages.row_count->count == 1)
        return STATUS_OK;
    Question question = {
        .pruner = pruner, .count = pages.row_count->count, .path = path, .pages = pages};
    uint8_t *keep;
    TRY(ask(&question, arena, &keep, err));
    RowRange rows = {0};
    for (uint32_t page = 0; page < question.count; page++) {
        rows = (RowRange){rows.end, rows.end + (uint32_t)VECTOR_AT(pages.row_count, int64_t, page)};
        if (!keep[page])
            TRY(LIST_PUSH(arena, *out, rows, err));
    }
    return STATUS_OK;
}

static int compare_starts(const void *a, const void *b) {
    uint32_t left = ((const RowRange *)a)->start, right = ((const RowRange *)b)->start;
    return (left > right) - (left < right);
}

Status file_pruner_find_gaps(const FilePruner *pruner, size_t row_group, Arena *arena,
                             RowRanges *out, Error *err) {
    *out = (RowRanges){0};
    if (pruner->keep_row_group && !pruner->keep_row_group[row_group])
        return LIST_PUSH(arena, *out, ((RowRange){0, UINT32_MAX}), err);
    FOR_EACH (path, pruner->paths)
        TRY(add_page_gaps(pruner, row_group, *path, arena, out, err));
    if (out->count)
        qsort(out->items, out->count, sizeof *out->items, compare_starts);
    return STATUS_OK;
}
