/* The keys are numbered, and each has a leader that later rows challenge. */
#include "exec/first_rows_contest.h"

#include "column/key_sharing.h"
#include "exec/order.h"
#include "exec/order_words.h"
#include "exec/projection.h"

typedef struct Leader {
    uint64_t word;  /* of its first sort key */
    uint64_t place; /* | chunk | row |, or NO_PLACE */
} Leader;

#define NO_PLACE UINT64_MAX
enum { ROW_BITS = 32 };

void contest_release(Contest *contest) {
    while (contest->chunk_count)
        batch_release(&contest->chunks[--contest->chunk_count]);
    memory_free(&contest->chunks);
    memory_free(&contest->leaders);
    key_table_destroy(&contest->table);
}

static bool comes_first(const Contest *contest, uint64_t a, uint64_t b) {
    const Rules *rules = contest->rules;
    Vector *const *a_columns = contest->chunks[a >> ROW_BITS].columns;
    Vector *const *b_columns = contest->chunks[b >> ROW_BITS].columns;
    int order = 0;
    for (size_t i = 0; order == 0 && i < rules->order.count; i++)
        order = order_compare(&rules->order.items[i], a_columns[rules->order_columns[i]],
                              (uint32_t)a, b_columns[rules->order_columns[i]], (uint32_t)b);
    return order < 0;
}

static void challenge(const Contest *contest, size_t count, const uint32_t *ids,
                      const uint64_t *words) {
    Leader *leaders = contest->leaders;
    uint64_t place = (uint64_t)(contest->chunk_count - 1) << ROW_BITS;
    for (size_t i = 0; i < count; i++, place++) {
        Leader held = leaders[ids[i]];
        bool wins = words[i] < held.word;
        if (UNLIKELY(words[i] == held.word))
            wins = held.place == NO_PLACE || comes_first(contest, place, held.place);
        leaders[ids[i]] = (Leader){MIN(words[i], held.word),
                                   held.place ^ ((held.place ^ place) & -(uint64_t)wins)};
    }
}

static Status start_table(Contest *contest, Error *err) {
    Layout keys = contest->rules->layout;
    keys.count = contest->rules->partition_count;
    TRY(key_table_for_layout(contest->budget, &keys, &contest->table, err));
    if (contest->is_shard)
        key_table_make_shard(contest->table);
    return STATUS_OK;
}

Status contest_enter(Contest *contest, Batch *take, Error *err) {
    Budget *budget = contest->budget;
    const Rules *rules = contest->rules;
    SCOPED(memory_free) uint32_t *ids = NULL;
    SCOPED(memory_free) uint64_t *words = NULL;
    TRY(MEMORY_RESERVE(budget, contest->chunks, contest->chunk_capacity, contest->chunk_count + 1,
                       err));
    Batch *chunk = &contest->chunks[contest->chunk_count++];
    *chunk = batch_move(take);
    if (!contest->table)
        TRY(start_table(contest, err));
    TRY(MEMORY_ARRAY(budget, ids, chunk->row_count, err));
    TRY(MEMORY_ARRAY(budget, words, chunk->row_count, err));
    size_t known = key_table_count(contest->table);
    TRY(key_table_insert(contest->table, chunk->columns, chunk->selection, ids, err));
    size_t key_count = key_table_count(contest->table);
    TRY(MEMORY_RESERVE(budget, contest->leaders, contest->leader_capacity, key_count, err));
    memset(contest->leaders + known, 0xff, (key_count - known) * sizeof(Leader));
    order_first_words(rules->order.items, chunk->columns[rules->order_columns[0]], chunk->selection,
                      words);
    challenge(contest, chunk->row_count, ids, words);
    return STATUS_OK;
}

enum { WORD_BITS = 64 };

static Status select_marked(Budget *budget, const uint64_t *marks, Batch *chunk, Error *err) {
    SCOPED(memory_free) uint32_t *rows = NULL;
    TRY(MEMORY_ARRAY(budget, rows, chunk->row_count, err));
    uint32_t count = 0;
    for (uint32_t start = 0; start < chunk->row_count; start += WORD_BITS)
        for (uint64_t bits = *marks++; bits; bits &= bits - 1)
            rows[count++] = start + (uint32_t)__builtin_ctzll(bits);
    return count < chunk->row_count ? batch_select(budget, chunk, (Selection){rows, count}, err)
                                    : STATUS_OK;
}

Status contest_decide(Contest *contest, Error *err) {
    SCOPED(memory_free) size_t *starts = NULL; /* of each chunk's marks */
    SCOPED(memory_free) uint64_t *marks = NULL;
    TRY(MEMORY_ZEROED(contest->budget, starts, contest->chunk_count + 1, err));
    for (size_t i = 0; i < contest->chunk_count; i++)
        starts[i + 1] = starts[i] + contest->chunks[i].row_count / WORD_BITS + 1;
    TRY(MEMORY_ZEROED(contest->budget, marks, starts[contest->chunk_count], err));
    for (size_t id = 0, count = contest->table ? key_table_count(contest->table) : 0; id < count;
         id++) {
        uint64_t place = contest->leaders[id].place;
        marks[starts[place >> ROW_BITS] + (uint32_t)place / WORD_BITS] |= UINT64_C(1)
                                                                          << place % WORD_BITS;
    }
    for (size_t i = 0; i < contest->chunk_count; i++)
        TRY(select_marked(contest->budget, marks + starts[i], &contest->chunks[i], err));
    return STATUS_OK;
}
