/* Random numbers and strings, and row ids. From a seed they are Spark's, so the generators are too.
 */
#include "expr/functions/random.h"

#include <math.h>

#include "base/system.h"
#include "expr/functions/hash.h"
#include "expr/functions/strings.h"
#include "expr/node.h"

Status bind_seed(Binding *binding, size_t index) {
    if (index >= binding->count || binding->arguments[index]->kind == EXPR_LITERAL)
        return STATUS_OK;
    return error_set(binding->err, ERR_SEED_EXPRESSION_IS_UNFOLDABLE,
                     "the seed of %s must be a constant", binding->name);
}

/* Each evaluator stands for one of Spark's partitions. */
static uint64_t take_part(Call *call) {
    return call->node->has_part ? call->node->part
                                : atomic_fetch_add(&((Expr *)call->expr)->evaluators, 1);
}

static uint64_t take_seed(Call *call, size_t index) {
    uint64_t seed = 0;
    if (index >= call->argument_count)
        system_random(&seed, sizeof seed);
    else if (!call->expr->arguments.items[index]->literal.is_null)
        seed = (uint64_t)call->expr->arguments.items[index]->literal.integer;
    return seed + take_part(call);
}

/* ---- MT19937, seeded with two words. ---- */

enum { TWISTER_WORDS = 624, TWISTER_SHIFT = 397 };

struct Twister {
    uint32_t words[TWISTER_WORDS];
    size_t next;
};

static void twister_seed(uint32_t *words, uint64_t seed) {
    const uint32_t key[] = {(uint32_t)(seed >> 32), (uint32_t)seed};
    words[0] = 19650218;
    for (uint32_t i = 1; i < TWISTER_WORDS; i++)
        words[i] = 1812433253 * (words[i - 1] ^ words[i - 1] >> 30) + i;
    for (uint32_t round = 0, i = 1; round < 2 * TWISTER_WORDS - 1; round++) {
        uint32_t before = words[i - 1] ^ words[i - 1] >> 30;
        words[i] = round < TWISTER_WORDS
                       ? (words[i] ^ before * 1664525) + key[round % 2] + round % 2
                       : (words[i] ^ before * 1566083941) - i;
        if (++i == TWISTER_WORDS) {
            words[0] = words[TWISTER_WORDS - 1];
            i = 1;
        }
    }
    words[0] = 0x80000000;
}

Status call_twister(Call *call, size_t index, Twister **out) {
    if (!call->state) {
        TRY(call_keep_state(call, sizeof(Twister), NULL));
        twister_seed(((Twister *)call->state)->words, take_seed(call, index));
    }
    *out = call->state;
    return STATUS_OK;
}

static uint32_t twister_next(Twister *twister) {
    uint32_t *words = twister->words;
    size_t i = twister->next;
    twister->next = (i + 1) % TWISTER_WORDS;
    uint32_t word = (words[i] & 0x80000000) | (words[twister->next] & 0x7fffffff);
    word = words[i] =
        words[(i + TWISTER_SHIFT) % TWISTER_WORDS] ^ word >> 1 ^ (word & 1) * 0x9908b0df;
    word ^= word >> 11;
    word ^= word << 7 & 0x9d2c5680;
    word ^= word << 15 & 0xefc60000;
    return word ^ word >> 18;
}

uint32_t twister_below(Twister *twister, uint32_t bound) {
    for (;;) {
        uint32_t bits = twister_next(twister) >> 1;
        if (!(bound & (bound - 1)))
            return (uint32_t)((uint64_t)bits * bound >> 31);
        if (bits - bits % bound + (bound - 1) <= INT32_MAX)
            return bits % bound;
    }
}

/* ---- Spark's XORShiftRandom. ---- */

typedef struct Generator {
    uint64_t bits;
    bool has_spare;
    double spare; /* normal numbers come in pairs */
} Generator;

static uint32_t hash_seed(uint64_t seed, uint32_t hash) {
    hash = murmur_mix(hash, __builtin_bswap32((uint32_t)(seed >> 32)));
    return murmur_finish(murmur_mix(hash, __builtin_bswap32((uint32_t)seed)), sizeof seed);
}

/* The variant is the position of the seed. */
static Status call_generator(Call *call, Generator **out) {
    if (!call->state) {
        TRY(call_keep_state(call, sizeof(Generator), NULL));
        uint64_t seed = take_seed(call, call->variant);
        uint32_t low = hash_seed(seed, 0x3c074a61);
        ((Generator *)call->state)->bits = (uint64_t)hash_seed(seed, low) << 32 | low;
    }
    *out = call->state;
    return STATUS_OK;
}

static uint64_t next_bits(Generator *generator, int count) {
    generator->bits ^= generator->bits << 21;
    generator->bits ^= generator->bits >> 35;
    generator->bits ^= generator->bits << 4;
    return generator->bits & ((UINT64_C(1) << count) - 1);
}

static double next_real(Generator *generator) {
    uint64_t high = next_bits(generator, 26);
    return (double)(high << 27 | next_bits(generator, 27)) * 0x1p-53;
}

static Status random_real(Call *call) {
    Generator *generator;
    TRY(call_generator(call, &generator));
    return give_real(call, next_real(generator));
}

/* Marsaglia's polar method. */
static Status random_normal(Call *call) {
    Generator *generator;
    TRY(call_generator(call, &generator));
    generator->has_spare = !generator->has_spare;
    if (!generator->has_spare)
        return give_real(call, generator->spare);
    double x, y, square;
    do {
        x = 2 * next_real(generator) - 1;
        y = 2 * next_real(generator) - 1;
        square = x * x + y * y;
    } while (square >= 1 || square == 0);
    double factor = sqrt(-2 * log(square) / square);
    generator->spare = y * factor;
    return give_real(call, x * factor);
}

static Status random_string(Call *call) {
    static const char LETTERS[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    Generator *generator;
    TRY(call_generator(call, &generator));
    if (call->in[0].is_null)
        return give_bytes(call, SLICE(""));
    if (call->in[0].integer < 0)
        return error_set(call->err, ERR_INVALID_PARAMETER_VALUE__LENGTH,
                         "the length in randstr cannot be negative");
    TRY(call_append_repeated(call, ' ', (size_t)call->in[0].integer));
    for (size_t i = 0; i < call->text.size; i++) {
        int index = (int32_t)next_bits(generator, 32) % (int)strlen(LETTERS);
        call->text.data[i] = (uint8_t)LETTERS[index < 0 ? -index : index];
    }
    return give_text(call);
}

static uint64_t twister_long(Twister *twister) {
    uint64_t high = twister_next(twister);
    return high << 32 | twister_next(twister);
}

static Status random_uuid(Call *call) {
    Twister *twister;
    TRY(call_twister(call, 0, &twister));
    uint64_t high = (twister_long(twister) & ~UINT64_C(0xf000)) | 0x4000;
    uint64_t low = twister_long(twister) << 2 >> 2 | UINT64_C(1) << 63;
    static const uint8_t GROUP_BYTES[] = {4, 2, 2, 2, 6};
    uint64_t words[] = {__builtin_bswap64(high), __builtin_bswap64(low)};
    const char *bytes = (const char *)words;
    for (size_t i = 0; i < COUNT_OF(GROUP_BYTES); bytes += GROUP_BYTES[i++]) {
        if (i)
            TRY(bytes_append_byte(&call->text, '-', call->err));
        TRY(append_hex(call, (Slice){bytes, GROUP_BYTES[i]}, "0123456789abcdef"));
    }
    return give_text(call);
}

static Status increasing_id(Call *call) {
    enum { ROW_BITS = 33 };
    if (!call->state) {
        TRY(call_keep_state(call, sizeof(uint64_t), NULL));
        *(uint64_t *)call->state = take_part(call) << ROW_BITS;
    }
    return give_integer(call, (*(uint64_t *)call->state)++);
}

static Status partition_id(Call *call) {
    if (!call->state) {
        TRY(call_keep_state(call, sizeof(uint64_t), NULL));
        *(uint64_t *)call->state = take_part(call);
    }
    return give_integer(call, *(uint64_t *)call->state);
}

static Status bind_random(Binding *binding) {
    return bind_seed(binding, binding->variant);
}

static Status bind_uniform(Binding *binding) {
    const ExprContext *context = binding->context;
    Expr *bounds[] = {binding->arguments[0], binding->arguments[1]}, *value, *span;
    const Type *type;
    TRY(expr_common_type(context, bounds[0]->type, bounds[1]->type, &type, binding->err));
    for (size_t i = 0; i < 2; i++)
        TRY(coerce(context, &bounds[i], type_simple(TYPE_DOUBLE), binding->err));
    TRY(expr_call(context, "rand", (Exprs){binding->arguments + 2, binding->count - 2, 0}, &value,
                  binding->err));
    TRY(expr_call(context, "-", EXPRS(bounds[1], bounds[0]), &span, binding->err));
    TRY(expr_call(context, "*", EXPRS(span, value), &value, binding->err));
    TRY(expr_call(context, "+", EXPRS(bounds[0], value), &value, binding->err));
    return expr_cast(context, value, type, context_cast_mode(context), &binding->replacement,
                     binding->err);
}

#define RANDOM(name, signature, function, seed, description)                                       \
    {                                                                                              \
        name, signature, description ", from a seed if one is given", function,                    \
            .bind = bind_random,                                                                   \
            .flags = FUNCTION_VOLATILE | FUNCTION_SEES_NULL | FUNCTION_NEVER_NULL,                 \
            .variant = (seed)                                                                      \
    }

const Function RANDOM_FUNCTIONS[] = {
    {"monotonically_increasing_id", "-> long",
     "A unique number that grows from row to row, with gaps", increasing_id,
     .flags = FUNCTION_VOLATILE | FUNCTION_SEES_NULL | FUNCTION_NEVER_NULL},
    RANDOM("rand", "word? -> double", random_real, 0, "A random number from 0 up to 1"),
    RANDOM("randn", "word? -> double", random_normal, 0, "A normally distributed number"),
    RANDOM("random", "word? -> double", random_real, 0, "A random number from 0 up to 1"),
    RANDOM("randstr", "int word? -> string", random_string, 1, "So many random letters and digits"),
    {"spark_partition_id", "-> int", "The number of the split that the row was read in",
     partition_id, .flags = FUNCTION_VOLATILE | FUNCTION_SEES_NULL | FUNCTION_NEVER_NULL},
    {"uniform", "number number word?", "A random number between two bounds, of their type",
     .bind = bind_uniform},
    RANDOM("uuid", "word? -> string", random_uuid, 0, "A random UUID"),
    {0},
};
