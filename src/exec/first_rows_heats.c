/* Each worker deals its rows by key. Whenever it has many, it keeps only those that lead, so that
 * memory follows the number of keys and is used again. While keys repeat within a few batches, a
 * trial among those comes first, and only its leaders are dealt. */
#include "exec/first_rows_heats.h"

#include "exec/dealer.h"

enum { FIRST_ROUND_BATCHES = 2048, ROUND_GROWTH = 8, TRIAL_BATCHES = 16, TRIAL_GAIN = 4 };

typedef struct Hand {
    Dealer *dealer;
    size_t kept_count; /* by the last round */
    Contest trial;
    bool skips_trials;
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
    for (size_t i = 0; *heats && i < (*heats)->hand_count; i++) {
        dealer_destroy(&(*heats)->hands[i].dealer);
        contest_release(&(*heats)->hands[i].trial);
    }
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

static Status deal_batch(void *state, size_t worker, size_t split, Batch *batch, Error *err) {
    (void)split;
    Heats *heats = state;
    Dealer *dealer = heats->hands[worker].dealer;
    TRY(dealer_add(dealer, batch->columns, heats->rules->partition_count, batch->selection, err));
    return dealer_is_due(dealer) ? dealer_pack(dealer, err) : STATUS_OK;
}

static Status end_trial(Heats *heats, size_t worker, Error *err) {
    Hand *hand = &heats->hands[worker];
    if (hand->trial.chunk_count == 0)
        return STATUS_OK;
    size_t row_count = 0, leader_count = 0;
    TRY(contest_decide(&hand->trial, err));
    for (size_t i = 0; i < hand->trial.chunk_count; i++) {
        Batch *chunk = &hand->trial.chunks[i];
        row_count += chunk->row_count;
        leader_count += chunk->selection.count;
        if (chunk->selection.count)
            TRY(deal_batch(heats, worker, 0, chunk, err));
    }
    hand->skips_trials = leader_count * TRIAL_GAIN > row_count;
    contest_release(&hand->trial);
    return STATUS_OK;
}

Status heats_give_up(Heats *heats, size_t worker, Sink sink, void *state, Error *err) {
    TRY(end_trial(heats, worker, err));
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

static Status enter_trial(Heats *heats, size_t worker, Batch *take, Error *err) {
    Contest *trial = &heats->hands[worker].trial;
    if (trial->chunk_count == 0)
        *trial = (Contest){.budget = heats->runtime->budget, .rules = heats->rules};
    TRY(batch_compact(trial->budget, take, err));
    TRY(contest_enter(trial, take, err));
    bool has_room = budget_used_bytes(trial->budget) < budget_limit_bytes(trial->budget) / 4;
    return trial->chunk_count < TRIAL_BATCHES && has_room ? STATUS_OK
                                                          : end_trial(heats, worker, err);
}

Status heats_add(Heats *heats, size_t worker, Batch *batch, Error *err) {
    Hand *hand = &heats->hands[worker];
    TRY(hand->skips_trials ? deal_batch(heats, worker, 0, batch, err)
                           : enter_trial(heats, worker, batch, err));
    size_t first_round = (size_t)FIRST_ROUND_BATCHES * heats->runtime->batch_rows;
    if (dealer_row_count(hand->dealer) < MAX(first_round, ROUND_GROWTH * hand->kept_count))
        return STATUS_OK;
    TRY(heats_give_up(heats, worker, deal_batch, heats, err));
    hand->kept_count = dealer_row_count(hand->dealer);
    return STATUS_OK;
}

static Status close_hand(void *context, size_t hand, size_t worker, Error *err) {
    (void)worker;
    TRY(end_trial(context, hand, err));
    return dealer_pack(((Heats *)context)->hands[hand].dealer, err);
}

Status heats_close(Heats *heats, Error *err) {
    return runtime_run(heats->runtime, heats->hand_count, close_hand, heats, err);
}
