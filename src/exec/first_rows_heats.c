/* Each worker deals its rows by key. Whenever it has many, it keeps only those that lead, so that
 * memory follows the number of keys and is used again. */
#include "exec/first_rows_heats.h"

#include "exec/dealer.h"

enum { FIRST_ROUND_BATCHES = 2048, ROUND_GROWTH = 8 };

typedef struct Hand {
    Dealer *dealer;
    size_t kept_count; /* by the last round */
} Hand;

struct Heats {
    const Runtime *runtime;
    const Rules *rules;
    size_t hand_count;
    Hand hands[]; /* by worker */
};

Status heats_create(const Runtime *runtime, const Rules *rules, Heats **out, Error *err) {
    SCOPED(heats_destroy) Heats *heats = NULL;
    size_t threads = runtime_threads(runtime);
    TRY(memory_allocate_zeroed(runtime->budget, 1, sizeof *heats + threads * sizeof(Hand), &heats,
                               err));
    *heats = (Heats){runtime, rules, threads};
    for (size_t i = 0; i < threads; i++)
        TRY(dealer_create(runtime->budget, &rules->layout, &heats->hands[i].dealer, err));
    *out = TAKE(heats);
    return STATUS_OK;
}

void heats_destroy(Heats **heats) {
    for (size_t i = 0; *heats && i < (*heats)->hand_count; i++)
        dealer_destroy(&(*heats)->hands[i].dealer);
    memory_free(heats);
}

static Status decide_among(const Heats *heats, const Hand *hands, size_t hand_count, size_t shard,
                           Contest *out, Error *err) {
    *out = (Contest){heats->runtime->budget, heats->rules, .is_shard = true};
    for (const Hand *hand = hands; hand < hands + hand_count; hand++) {
        for (size_t deck = 0; deck < dealer_deck_count(hand->dealer);) {
            SCOPED(batch_release) Batch rows = {0};
            TRY(runtime_check(heats->runtime, err));
            TRY(dealer_read(hand->dealer, shard, &deck, &rows, err));
            if (rows.row_count)
                TRY(contest_enter(out, &rows, err));
        }
    }
    return contest_decide(out, err);
}

Status heats_decide(const Heats *heats, size_t shard, Contest *out, Error *err) {
    return decide_among(heats, heats->hands, heats->hand_count, shard, out, err);
}

bool heats_has_deck(const Heats *heats, size_t worker) {
    return dealer_deck_count(heats->hands[worker].dealer) > 0;
}

Status heats_give_up(Heats *heats, size_t worker, Sink sink, void *state, Error *err) {
    SCOPED(dealer_destroy) Dealer *dealer = TAKE(heats->hands[worker].dealer);
    heats->hands[worker].kept_count = 0;
    TRY(dealer_create(heats->runtime->budget, &heats->rules->layout, &heats->hands[worker].dealer,
                      err));
    TRY(dealer_pack(dealer, err));
    for (size_t shard = 0; shard < KEY_SHARDS; shard++) {
        SCOPED(contest_release) Contest contest = {0};
        TRY(decide_among(heats, &(Hand){.dealer = dealer}, 1, shard, &contest, err));
        for (size_t i = 0; i < contest.chunk_count; i++)
            if (contest.chunks[i].selection.count)
                TRY(sink(state, worker, 0, &contest.chunks[i], err));
    }
    return STATUS_OK;
}

static Status deal_batch(void *state, size_t worker, size_t split, Batch *batch, Error *err) {
    (void)split;
    Heats *heats = state;
    Dealer *dealer = heats->hands[worker].dealer;
    TRY(dealer_add(dealer, batch->columns, heats->rules->partition_count, batch->selection, err));
    return dealer_is_due(dealer) ? dealer_pack(dealer, err) : STATUS_OK;
}

Status heats_add(Heats *heats, size_t worker, Batch *batch, Error *err) {
    Hand *hand = &heats->hands[worker];
    TRY(deal_batch(heats, worker, 0, batch, err));
    size_t first_round = (size_t)FIRST_ROUND_BATCHES * heats->runtime->batch_rows;
    if (dealer_row_count(hand->dealer) < MAX(first_round, ROUND_GROWTH * hand->kept_count))
        return STATUS_OK;
    TRY(heats_give_up(heats, worker, deal_batch, heats, err));
    hand->kept_count = dealer_row_count(hand->dealer);
    return STATUS_OK;
}

static Status close_hand(void *context, size_t hand, size_t worker, Error *err) {
    (void)worker;
    return dealer_pack(((Heats *)context)->hands[hand].dealer, err);
}

Status heats_close(Heats *heats, Error *err) {
    return runtime_run(heats->runtime, heats->hand_count, close_hand, heats, err);
}
