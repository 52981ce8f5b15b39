/* Integers that lie close together are numbered by a bitmap. That also serves a key of several
 * columns, if one of them tells the rows apart by itself: the others are then compared for just the
 * rows that it finds. Any other key is hashed. */
#include "exec/join_index.h"

#include "column/compare.h"
#include "column/key_sharing.h"
#include "exec/projection.h"
#include "expr/select.h"

enum { MOST_BITMAP_TRIALS = 4, COMPARED_ROWS = 1024, PREFETCH_DISTANCE = 16 };

typedef struct Building {
    const Runtime *runtime;
    const RowStore *rows;
    const Layout *layout;
    Exprs keys;
    JoinIndex *index;
    Projection *projections; /* by worker */
    uint32_t *numbers;       /* of each row's key, or ROW_NONE; NULL if no key can repeat */
} Building;

static void building_release(Building *building) {
    for (size_t i = 0; building->projections && i < runtime_threads(building->runtime); i++)
        projection_release(&building->projections[i]);
    memory_free(&building->projections);
    memory_free(&building->numbers);
}

void join_index_release(JoinIndex *index) {
    for (size_t i = 0; index->chunks && i < index->columns.column_count * index->chunk_count; i++)
        vector_release(&index->chunks[i]);
    memory_free(&index->chunks);
    memory_free(&index->has_nulls);
    memory_free(&index->first_rows);
    memory_free(&index->next_rows);
    key_bitmap_destroy(&index->bitmap);
    key_table_destroy(&index->table);
    batch_release(&index->columns);
}

static Status evaluate_chunk(void *context, size_t number, size_t worker, Error *err) {
    const Building *building = context;
    Projection *keys = &building->projections[worker];
    const Batch *chunk = row_store_chunk(building->rows, number, &(uint32_t){0});
    if (!keys->budget)
        TRY(projection_init(building->runtime->budget, building->keys, building->layout, keys,
                            err));
    for (size_t i = 0; i < keys->count; i++)
        TRY(evaluator_run(keys->evaluators[i], chunk, chunk->selection,
                          &join_index_chunks(building->index, i)[number], err));
    return runtime_check(building->runtime, err);
}

static Status evaluate_keys(Building *building, Error *err) {
    JoinIndex *index = building->index;
    size_t count = building->keys.count;
    TRY(MEMORY_ZEROED(index->budget, building->projections, runtime_threads(building->runtime),
                      err));
    TRY(MEMORY_ZEROED(index->budget, index->chunks, count * index->chunk_count, err));
    TRY(MEMORY_ZEROED(index->budget, index->has_nulls, count, err));
    TRY(runtime_run(building->runtime, index->chunk_count, evaluate_chunk, building, err));
    for (size_t i = 0; i < count * index->chunk_count; i++)
        index->has_nulls[i / index->chunk_count] |= index->chunks[i]->nulls != NULL;
    return STATUS_OK;
}

/* Identifiers tend to come last among the columns of a key. */
static Status try_bitmaps(const Building *building, Error *err) {
    JoinIndex *index = building->index;
    size_t trials = 0;
    for (size_t i = building->keys.count; i-- > 0 && !index->bitmap;) {
        if (building->keys.items[i]->type->physical > PHYSICAL_I64 ||
            (index->has_nulls[i] && index->null_safe[i]) || trials++ >= MOST_BITMAP_TRIALS)
            continue;
        index->bitmap_column = i;
        TRY(key_bitmap_create(index->budget, join_index_chunks(index, i), index->chunk_count,
                              building->keys.count > 1, &index->bitmap, err));
    }
    return STATUS_OK;
}

static Status number_chunk(void *context, size_t number, size_t worker, Error *err) {
    (void)worker;
    const Building *building = context;
    const JoinIndex *index = building->index;
    const Vector *values = join_index_chunks(index, index->bitmap_column)[number];
    SCOPED(memory_free) uint32_t *ranks = NULL;
    TRY(MEMORY_ARRAY(index->budget, ranks, 2 * (size_t)values->count, err));
    Selection rows = select_not_null(values, selection_all(values->count), ranks + values->count);
    key_bitmap_number(index->bitmap, values, rows, ranks);
    uint32_t first_row;
    row_store_chunk(building->rows, number, &first_row);
    if (building->numbers) {
        memset(building->numbers + first_row, 0xff, values->count * sizeof *building->numbers);
        FOR_EACH_ROW (row, rows)
            building->numbers[first_row + row] = ranks[row_position];
        return STATUS_OK;
    }
    for (uint32_t i = 0; i < rows.count; i++) {
        __builtin_prefetch(&index->first_rows[ranks[MIN(i + PREFETCH_DISTANCE, rows.count - 1)]]);
        index->first_rows[ranks[i]] = first_row + selection_row(rows, i);
    }
    return STATUS_OK;
}

/* Turns each row's number, which is below `number_count`, into its link. */
static Status link_chains(Building *building, uint32_t number_count, Error *err) {
    JoinIndex *index = building->index;
    TRY(MEMORY_ARRAY(index->budget, index->first_rows, number_count, err));
    uint32_t *first_rows = memset(index->first_rows, 0xff, number_count * sizeof *first_rows);
    uint32_t *links = index->next_rows = TAKE(building->numbers);
    for (uint32_t row = row_store_count(building->rows); row-- > 0;) {
        uint32_t key = links[row];
        if (key == ROW_NONE)
            continue;
        links[row] = first_rows[key];
        first_rows[key] = row;
    }
    return STATUS_OK;
}

static Status number_by_bitmap(Building *building, Error *err) {
    JoinIndex *index = building->index;
    uint32_t row_count = row_store_count(building->rows);
    index->key_count = key_bitmap_count(index->bitmap);
    bool may_repeat = building->keys.count == 1 && index->key_count < row_count;
    TRY(may_repeat ? MEMORY_ARRAY(index->budget, building->numbers, row_count, err)
                   : MEMORY_ARRAY(index->budget, index->first_rows, index->key_count, err));
    TRY(runtime_run(building->runtime, index->chunk_count, number_chunk, building, err));
    return may_repeat ? link_chains(building, index->key_count, err) : STATUS_OK;
}

static Status number_by_hash(Building *building, Error *err) {
    JoinIndex *index = building->index;
    uint32_t row_count = row_store_count(building->rows);
    TRY(MEMORY_ARRAY(index->budget, building->numbers, row_count, err));
    TRY(key_table_index(building->runtime, &index->columns, building->numbers, &index->table, err));
    index->key_count = key_table_count(index->table);
    return index->key_count < row_count ? link_chains(building, row_count, err) : STATUS_OK;
}

Status join_index_build(const Runtime *runtime, const RowStore *rows, const Layout *layout,
                        Exprs keys, const bool *null_safe, JoinIndex *out, Error *err) {
    *out = (JoinIndex){.chunk_count = row_store_chunk_count(rows),
                       .null_safe = null_safe,
                       .budget = runtime->budget};
    SCOPED(building_release)
    Building building = {
        .runtime = runtime, .rows = rows, .layout = layout, .keys = keys, .index = out};
    TRY(batch_init(runtime->budget, keys.count, row_store_count(rows), &out->columns, err));
    TRY(evaluate_keys(&building, err));
    TRY(try_bitmaps(&building, err));
    for (size_t i = 0; i < keys.count; i++)
        if (!out->bitmap || i != out->bitmap_column)
            TRY(row_store_concatenate(runtime, rows, keys.items[i]->type, join_index_chunks(out, i),
                                      &out->columns.columns[i], err));
    return out->bitmap ? number_by_bitmap(&building, err) : number_by_hash(&building, err);
}

/* Leaves out the rows that would otherwise find a held NULL where = is used. */
static Status drop_null_keys(const JoinIndex *index, Batch *keys, uint32_t *room, Error *err) {
    for (size_t i = 0; i < keys->column_count; i++)
        if (keys->columns[i]->nulls && index->has_nulls[i] && !index->null_safe[i])
            TRY(batch_select(index->budget, keys,
                             select_not_null(keys->columns[i], keys->selection, room), err));
    return STATUS_OK;
}

/* Keeps the pairs of rows that are equal in the columns that the bitmap lacks. */
static uint32_t keep_equal(const JoinIndex *index, const Batch *keys, uint32_t *rows,
                           uint32_t *held_rows, uint32_t count) {
    uint32_t kept = 0;
    for (uint32_t start = 0; start < count; start += COMPARED_ROWS) {
        uint32_t step = MIN(count - start, (uint32_t)COMPARED_ROWS);
        uint8_t equal[COMPARED_ROWS];
        memset(equal, 1, step);
        for (size_t i = 0; i < keys->column_count; i++)
            if (i != index->bitmap_column)
                vector_match(keys->columns[i], rows + start, index->columns.columns[i],
                             held_rows + start, step, equal);
        for (uint32_t i = 0; i < step; i++) {
            rows[kept] = rows[start + i];
            held_rows[kept] = held_rows[start + i];
            kept += equal[i];
        }
    }
    return kept;
}

static uint32_t find_in_bitmap(const JoinIndex *index, const Batch *keys, uint32_t *rows,
                               uint32_t *numbers) {
    const Vector *values = keys->columns[index->bitmap_column];
    Selection found = key_bitmap_select(index->bitmap, values, keys->selection, rows);
    key_bitmap_number(index->bitmap, values, found, numbers);
    if (index->next_rows)
        return found.count;
    for (uint32_t i = 0; i < found.count; i++)
        numbers[i] = index->first_rows[numbers[i]];
    return keys->column_count > 1 ? keep_equal(index, keys, rows, numbers, found.count)
                                  : found.count;
}

static uint32_t find_by_hash(const JoinIndex *index, const Batch *keys, uint32_t *restrict rows,
                             uint32_t *restrict numbers) {
    Selection all = keys->selection;
    key_table_find(index->table, keys->columns, all, numbers);
    uint32_t count = 0;
    for (uint32_t i = 0; i < all.count; i++) {
        uint32_t key = numbers[i];
        rows[count] = selection_row(all, i);
        numbers[count] = key;
        count += key != ROW_NONE;
    }
    return count;
}

Status join_index_find(const JoinIndex *index, Batch *keys, uint32_t *rows, uint32_t *numbers,
                       uint32_t *count, Error *err) {
    TRY(drop_null_keys(index, keys, rows, err));
    *count = index->bitmap ? find_in_bitmap(index, keys, rows, numbers)
                           : find_by_hash(index, keys, rows, numbers);
    return STATUS_OK;
}
