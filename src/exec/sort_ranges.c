/* Sampled rows, evenly spaced in their order, are the dividers. A row finds its place among them by
 * its first word. Where several dividers share a word, such as a common value or prefix, a further
 * node tells its rows apart by their next word. */
#include "exec/sort_ranges.h"

#include "column/compare.h"
#include "exec/order.h"
#include "exec/order_radix.h"
#include "exec/order_words.h"

enum { SAMPLES_PER_RANGE = 16, CELLS_PER_SLOT_BITS = 4, MOST_DEPTH = 64 };

/* Where a row goes: a range, or MOST_RANGES plus the number of a node. */
typedef uint32_t Target;

/* Slot i takes the words above its predecessor's bound, up to its own. The last takes all. */
typedef struct Node {
    uint32_t key, word;
    uint32_t slot_count;
    uint64_t *bounds;
    Target *targets; /* by slot, and then that of the NULLs */
} Node;

struct KeyRanges {
    Arena arena;
    SortKeys keys;
    const size_t *key_columns;
    LIST(Node) nodes;
    /* A shortcut into the first node: the first slot for each cell of (word - low) >> shift. */
    uint64_t low, high;
    int shift;
    uint16_t *cell_slots;
    uint32_t cell_reach; /* how many further slots a word may have to go */
};

typedef struct Dividers {
    KeyRanges *ranges;
    Vector *const *columns; /* by key */
    const uint32_t *rows;
} Dividers;

/* The dividers start..end, which tie on all before word `word` of key `key`. */
typedef struct Tie {
    uint32_t start, end;
    uint32_t key, word, depth;
} Tie;

static Status add_node(const Dividers *dividers, Tie tie, Target *out, Error *err);

static Status target_of(const Dividers *dividers, Tie tie, Target *out, Error *err) {
    if (tie.end - tie.start > 1 && tie.key < dividers->ranges->keys.count && tie.depth < MOST_DEPTH)
        return add_node(dividers, tie, out, err);
    *out = tie.start + (tie.end - tie.start > 1);
    return STATUS_OK;
}

/* Takes the NULL dividers out of `*tie`. */
static Tie take_nulls(const Dividers *dividers, Tie *tie) {
    const Vector *column = dividers->columns[tie->key];
    uint32_t count = 0;
    for (uint32_t i = tie->start; i < tie->end; i++)
        count += vector_is_null(column, dividers->rows[i]);
    bool come_first = dividers->ranges->keys.items[tie->key].nulls_first;
    uint32_t start = come_first ? tie->start : tie->end - count;
    tie->start += come_first ? count : 0;
    tie->end -= come_first ? 0 : count;
    return (Tie){start, start + count, tie->key + 1, 0, tie->depth + 1};
}

static void add_slot(Node *node, uint64_t bound, Target target) {
    node->bounds[node->slot_count] = bound;
    node->targets[node->slot_count++] = target;
}

static Status add_node(const Dividers *dividers, Tie tie, Target *out, Error *err) {
    KeyRanges *ranges = dividers->ranges;
    const SortKey *key = &ranges->keys.items[tie.key];
    const Vector *column = dividers->columns[tie.key];
    Node node = {.key = tie.key, .word = tie.word};
    size_t number = ranges->nodes.count, room = tie.end - tie.start + 2;
    TRY(LIST_PUSH(&ranges->arena, ranges->nodes, node, err));
    TRY(ARENA_ARRAY(&ranges->arena, node.bounds, 2 * room, err));
    TRY(ARENA_ARRAY(&ranges->arena, node.targets, room, err));
    Tie nulls = take_nulls(dividers, &tie);
    for (uint32_t start = tie.start, end; start < tie.end; start = end) {
        uint64_t word = order_word(key, column, tie.word, dividers->rows[start]);
        for (end = start + 1;
             end < tie.end && order_word(key, column, tie.word, dividers->rows[end]) == word;)
            end++;
        bool goes_on = order_goes_on(key, column, tie.word, word);
        Tie next = {start, end, tie.key + !goes_on, goes_on ? tie.word + 1 : 0, tie.depth + 1};
        Target target;
        TRY(target_of(dividers, next, &target, err));
        if (target != start && word > 0)
            add_slot(&node, word - 1, start);
        add_slot(&node, word, target);
    }
    add_slot(&node, UINT64_MAX, tie.end);
    /* A search may look past the last slot. */
    memset(node.bounds + node.slot_count, 0xff, (2 * room - node.slot_count) * sizeof *node.bounds);
    TRY(target_of(dividers, nulls, &node.targets[node.slot_count], err));
    ranges->nodes.items[number] = node;
    *out = MOST_RANGES + (Target)number;
    return STATUS_OK;
}

static Status add_cells(KeyRanges *ranges, Error *err) {
    const Node *root = ranges->nodes.items;
    ranges->low = root->bounds[0];
    ranges->high = root->bounds[MAX(root->slot_count, 2U) - 2];
    int bits = bit_length(root->slot_count) + CELLS_PER_SLOT_BITS;
    ranges->shift = MAX(bit_length(ranges->high - ranges->low) - bits, 0);
    size_t count = ((ranges->high - ranges->low) >> ranges->shift) + 1;
    TRY(ARENA_ARRAY(&ranges->arena, ranges->cell_slots, count, err));
    uint32_t slot = 0;
    for (size_t cell = 0; cell < count; cell++) {
        ranges->cell_slots[cell] = (uint16_t)slot;
        while (slot + 1 < root->slot_count &&
               (root->bounds[slot] - ranges->low) >> ranges->shift == cell)
            slot++;
        ranges->cell_reach = MAX(ranges->cell_reach, slot - ranges->cell_slots[cell]);
    }
    return STATUS_OK;
}

/* One row from each of `count` even stretches, at a place that follows no period of the data. */
static Status take_sample(const KeyRanges *ranges, const RowStore *store, uint32_t count,
                          Batch *out, Error *err) {
    Budget *budget = ranges->arena.budget;
    SCOPED(memory_free) uint32_t *rows = NULL;
    SCOPED(memory_free) RowPlace *places = NULL;
    TRY(MEMORY_ARRAY(budget, rows, count, err));
    uint64_t total = row_store_count(store);
    for (uint32_t i = 0; i < count; i++)
        rows[i] = (uint32_t)((i * total + (hash_integer(i) >> 32) % total) / count);
    TRY(row_store_locate(store, (Selection){rows, count}, &places, err));
    TRY(batch_init(budget, ranges->keys.count, count, out, err));
    for (size_t i = 0; i < ranges->keys.count; i++)
        TRY(row_store_gather(store, ranges->key_columns[i], places, count, &out->columns[i], err));
    return STATUS_OK;
}

Status ranges_create(const Runtime *runtime, const RowStore *store, SortKeys keys,
                     const size_t *key_columns, uint32_t count, KeyRanges **out, Error *err) {
    SCOPED(ranges_destroy) KeyRanges *ranges = NULL;
    SCOPED(batch_release) Batch sample = {0};
    SCOPED(memory_free) uint32_t *order = NULL;
    TRY(MEMORY_NEW(runtime->budget, ranges, err));
    *ranges = (KeyRanges){{.budget = runtime->budget}, .keys = keys, .key_columns = key_columns};
    TRY(take_sample(ranges, store, count * SAMPLES_PER_RANGE, &sample, err));
    TRY(order_rows(runtime, keys, sample.columns, sample.row_count, &order, err));
    for (size_t i = 1; i < count; i++)
        order[i - 1] = order[i * SAMPLES_PER_RANGE];
    Target root;
    TRY(add_node(&(Dividers){ranges, sample.columns, order}, (Tie){.end = count - 1}, &root, err));
    TRY(add_cells(ranges, err));
    *out = TAKE(ranges);
    return STATUS_OK;
}

void ranges_destroy(KeyRanges **ranges) {
    if (*ranges)
        arena_release(&(*ranges)->arena);
    memory_free(ranges);
}

/* ---- Finding ---- */

static size_t first_step(uint32_t reach) {
    return 1U << bit_length(reach) >> 1;
}

/* Most cells hold at most one bound. Rows in the others are listed in `crowded`, and then take each
 * step of their search together, so that none waits for its last load. */
static void find_root_slots(const KeyRanges *ranges, const uint64_t *restrict words, size_t count,
                            uint32_t *restrict crowded, uint16_t *restrict slots) {
    const uint64_t *bounds = ranges->nodes.items->bounds;
    const uint16_t *cell_slots = ranges->cell_slots;
    uint64_t low = ranges->low, high = ranges->high;
    int shift = ranges->shift;
    size_t crowded_count = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t word = words[i], clamped = MAX(word, low);
        size_t slot = cell_slots[(MIN(clamped, high) - low) >> shift];
        slot += bounds[slot] < word;
        slots[i] = (uint16_t)slot;
        crowded[crowded_count] = (uint32_t)i;
        crowded_count += bounds[slot] < word;
    }
    for (size_t step = first_step(ranges->cell_reach); step; step /= 2)
        for (const uint32_t *row = crowded; row < crowded + crowded_count; row++)
            slots[*row] +=
                (uint16_t)(step & -(size_t)(bounds[slots[*row] + step - 1] < words[*row]));
}

static Target pass_node(const KeyRanges *ranges, const Node *node, const Batch *chunk,
                        uint32_t row) {
    const Vector *column = chunk->columns[ranges->key_columns[node->key]];
    if (vector_is_null(column, row))
        return node->targets[node->slot_count];
    uint64_t word = order_word(&ranges->keys.items[node->key], column, node->word, row);
    size_t slot = 0;
    for (size_t step = first_step(node->slot_count - 1); step; step /= 2)
        slot += step & -(size_t)(node->bounds[slot + step - 1] < word);
    return node->targets[slot];
}

Status ranges_find(const KeyRanges *ranges, const Batch *chunk, uint16_t *out, Error *err) {
    const Node *nodes = ranges->nodes.items, root = nodes[0];
    const Vector *column = chunk->columns[ranges->key_columns[0]];
    uint32_t count = chunk->row_count;
    SCOPED(memory_free) uint64_t *words = NULL;
    SCOPED(memory_free) uint32_t *crowded = NULL;
    TRY(MEMORY_ARRAY(ranges->arena.budget, crowded, count, err));
    TRY(MEMORY_ARRAY(ranges->arena.budget, words, count, err));
    order_words(ranges->keys.items, column, 0, selection_all(count), words);
    find_root_slots(ranges, words, count, crowded, out);
    for (uint32_t row = 0; column->nulls && row < count; row++)
        out[row] = (uint16_t)MAX(out[row], root.slot_count * vector_is_null(column, row));
    for (uint32_t row = 0; row < count; row++) {
        Target target = root.targets[out[row]];
        while (target >= MOST_RANGES)
            target = pass_node(ranges, &nodes[target - MOST_RANGES], chunk, row);
        out[row] = (uint16_t)target;
    }
    return STATUS_OK;
}
