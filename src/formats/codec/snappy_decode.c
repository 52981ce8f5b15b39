/* Snappy decompression. Short elements are moved with fixed-size copies that run into the padding,
 * so bounds are checked once an element, and the sizes must come out exact at the end. */
#include "formats/codec/snappy_vector.h"

enum {
    QUICK_BYTES = 32,
    /* Entering the vector loop costs about as much as this many portable steps. */
    PORTABLE_STEPS = 8,
    WORTHWHILE_VECTOR_BYTES = 8,
};

static bool read_size(SnappyCursor *cursor, uint64_t *size) {
    *size = 0;
    for (int i = 0; i < VARINT_BYTES && cursor->in < cursor->in_end; i++) {
        uint8_t byte = *cursor->in++;
        *size |= (uint64_t)(byte & 0x7f) << 7 * i;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* The ranges may overlap, in which case the bytes are all read first. */
static ALWAYS_INLINE void move_quickly(uint8_t *to, const uint8_t *from) {
    typedef uint8_t Half __attribute__((vector_size(QUICK_BYTES / 2), aligned(1)));
    Half low = ((const Half *)from)[0], high = ((const Half *)from)[1];
    ((Half *)to)[0] = low;
    ((Half *)to)[1] = high;
}

/* Each pass doubles the stretch that holds the pattern, until it is as long as one move. */
static void repeat_pattern(uint8_t *to, uint32_t offset, uint32_t length) {
    for (uint8_t *end = to + length; to < end;) {
        move_quickly(to, to - offset);
        to += MIN(offset, QUICK_BYTES);
        offset <<= offset < QUICK_BYTES;
    }
}

static bool decode_any_element(SnappyCursor *cursor, uint8_t *plain, uint32_t size,
                               uint32_t *reach) {
    SnappyElement element = snappy_element(cursor->in);
    uint64_t stored = element.header_bytes + (element.is_literal ? element.length : 0);
    if (stored > (uint64_t)(cursor->in_end - cursor->in) ||
        element.length > size - cursor->position)
        return false;
    if (element.is_literal) {
        memcpy(plain + cursor->position, cursor->in + element.header_bytes, element.length);
    } else {
        if (element.offset == 0 || element.offset > cursor->position)
            return false;
        repeat_pattern(plain + cursor->position, element.offset, element.length);
        *reach = MIN(*reach, cursor->position - element.offset);
    }
    cursor->in += stored;
    cursor->position += element.length;
    return true;
}

/* Decodes up to `steps` short elements without branching on their kind. False if it stopped at
 * another sort of element. */
static bool decode_short_elements(SnappyCursor *cursor, uint32_t limit, uint32_t steps,
                                  uint8_t *plain, uint32_t *reach) {
    static const uint32_t OFFSET_MASKS[] = {0, 0xff, 0xffff, 0};
    const uint8_t *in = cursor->in, *in_end = cursor->in_end;
    size_t position = cursor->position, lowest = *reach;
    bool all_short = true;
    for (; steps && in < in_end && position < limit; steps--) {
        size_t tag = *in, kind = tag & 3;
        size_t literal = -(size_t)(kind == TAG_LITERAL), short_copy = -(size_t)(kind == TAG_COPY_1);
        size_t length = (tag >> 2) + 1 + (short_copy & (3 - (tag >> 2 & 0x38)));
        size_t offset =
            (snappy_load(in + 1) & OFFSET_MASKS[kind]) | (short_copy & tag << 3 & 0x700);
        if (UNLIKELY(length > QUICK_BYTES || (offset | literal) < length || offset > position)) {
            all_short = false;
            break;
        }
        const uint8_t *sources[] = {in + 1, plain + position - offset};
        move_quickly(plain + position, sources[kind != TAG_LITERAL]);
        lowest = MIN(lowest, position - offset);
        position += length;
        in += 1 + kind + (literal & ((tag >> 2) + 1));
    }
    *cursor = (SnappyCursor){in, in_end, (uint32_t)position};
    *reach = (uint32_t)lowest;
    return all_short;
}

static bool decode_segment(SnappyCursor *cursor, const SnappyVector *vector, SnappyLookahead *ahead,
                           uint8_t *plain, uint32_t size, uint32_t *reach) {
    uint32_t limit = MIN(cursor->position + SNAPPY_SEGMENT_BYTES, size);
    while (cursor->position < limit) {
        uint32_t steps = UINT32_MAX;
        if (vector) {
            const uint8_t *before = cursor->in;
            vector->decode(cursor, ahead, limit, plain, reach);
            steps = cursor->in - before < WORTHWHILE_VECTOR_BYTES ? PORTABLE_STEPS : 1;
        }
        while (!decode_short_elements(cursor, limit, steps, plain, reach)) {
            if (!decode_any_element(cursor, plain, size, reach))
                return false;
            steps--;
        }
        if (cursor->in >= cursor->in_end)
            return cursor->in == cursor->in_end && cursor->position == size;
    }
    return true;
}

bool snappy_decode(Slice input, uint8_t *out, size_t size, SnappySegment *segments, Loops loops) {
    const uint8_t *start = (const uint8_t *)input.data;
    SnappyCursor cursor = {start, start + input.size, 0};
    uint64_t declared;
    if (size > INT32_MAX || input.size > UINT32_MAX || !read_size(&cursor, &declared) ||
        declared != size)
        return false;
    const SnappyVector *vector = snappy_vector(loops);
    SnappyLookahead ahead;
    ahead.next = ahead.count = 0;
    while (cursor.position < size) {
        uint32_t reach = cursor.position;
        if (!decode_segment(&cursor, vector, &ahead, out, (uint32_t)size, &reach))
            return false;
        if (segments)
            *segments++ = (SnappySegment){(uint32_t)(cursor.in - start), cursor.position, reach};
    }
    return cursor.position == size && cursor.in == cursor.in_end;
}
