/* Operators in turn, and the simplest such: UNION ALL. */
#include "exec/sequence.h"

static void sequence_end(void *object) {
    Sequence *sequence = object;
    arena_release(&sequence->arena);
    if (sequence->release && !sequence->ended)
        sequence->release(sequence);
    sequence->ended = true;
}

static Status sequence_next_phase(Operator *self, size_t *split_count, Error *err) {
    Sequence *sequence = (Sequence *)self;
    for (*split_count = 0; !sequence->ended;) {
        if (sequence->current)
            TRY(sequence->current->next_phase(sequence->current, split_count, err));
        if (*split_count)
            break;
        sequence->current = NULL;
        arena_release(&sequence->arena);
        TRY(sequence->advance(sequence, sequence->step++, &sequence->context, &sequence->current,
                              err));
        if (!sequence->current)
            sequence_end(sequence);
    }
    return STATUS_OK;
}

static Status sequence_open(Operator *self, size_t split, Cursor **out, Error *err) {
    Operator *current = ((Sequence *)self)->current;
    return current->open(current, split, out, err);
}

Status sequence_create(const ExecContext *context, Layout layout, size_t size, void *pointer,
                       Error *err) {
    Sequence *sequence;
    TRY(arena_allocate(context->expressions->arena, 1, size, &sequence, err));
    sequence->base = (Operator){context->runtime, layout, sequence_next_phase, sequence_open};
    sequence->arena.budget = context->runtime->budget;
    sequence->expressions = *context->expressions;
    sequence->expressions.arena = &sequence->arena;
    sequence->context = (ExecContext){context->runtime, &sequence->expressions, context->depth + 1};
    memcpy(pointer, &sequence, sizeof sequence);
    return arena_defer(context->expressions->arena, sequence_end, sequence, err);
}

typedef struct Union {
    Sequence sequence;
    Operators inputs;
} Union;

static Status union_advance(Sequence *self, size_t step, const ExecContext *context,
                            Operator **next, Error *err) {
    (void)context, (void)err;
    const Operators *inputs = &((Union *)self)->inputs;
    *next = step < inputs->count ? inputs->items[step] : NULL;
    return STATUS_OK;
}

Status exec_union(const ExecContext *context, Operators inputs, Layout layout, Operator **out,
                  Error *err) {
    Union *all;
    TRY(sequence_create(context, layout, sizeof *all, &all, err));
    all->sequence.advance = union_advance;
    all->inputs = inputs;
    *out = &all->sequence.base;
    return STATUS_OK;
}
