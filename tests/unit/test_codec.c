/* Silt's snappy against the library's, and the framings of the other codecs. */
#include <libdeflate.h>
#include <lz4.h>
#include <snappy-c.h>

#include "formats/codec/codec.h"
#include "formats/codec/snappy_element.h"
#include "formats/codec/snappy_words.h"
#include "support.h"

/* A block of exactly this size, so that the sanitizer sees a step past its padding. */
static Buffer *exact_copy(Fixture *f, const void *data, size_t size) {
    Buffer *buffer;
    OK(buffer_create(f->budget, size, &buffer, &f->err));
    if (data)
        memcpy(buffer->data, data, size);
    return buffer;
}

/* Noise, runs and repeats, in a mix that differs from call to call. */
static Buffer *random_data(Fixture *f) {
    size_t size = random_below(f, 1U << (1 + random_below(f, 18)));
    Buffer *data = exact_copy(f, NULL, size);
    uint32_t longest = 2U << random_below(f, 8), farthest = 2U << random_below(f, 17);
    uint32_t noise_share = random_below(f, 9);
    for (size_t at = 0; at < size;) {
        size_t end = at + 1 + random_below(f, longest), offset = 1 + random_below(f, farthest);
        bool is_noise = offset > at || random_below(f, 8) < noise_share;
        for (; at < MIN(end, size); at++)
            data->data[at] = is_noise ? (uint8_t)random_bits(f) : data->data[at - offset];
    }
    return data;
}

static Buffer *compressed(Fixture *f, Slice plain, bool by_library) {
    SCOPED(bytes_release) Bytes bytes = {.budget = f->budget};
    if (by_library) {
        size_t size = snappy_max_compressed_length(plain.size);
        OK(bytes_reserve(&bytes, size, &f->err));
        assert_int_equal(snappy_compress(plain.data, plain.size, (char *)bytes.data, &size), 0);
        bytes.size = size;
    } else {
        OK(snappy_encode(plain, &bytes, &f->err));
    }
    return exact_copy(f, bytes.data, bytes.size);
}

static void assert_library_reads(Fixture *f, Slice block, Slice expected) {
    SCOPED(buffer_release) Buffer *plain = exact_copy(f, NULL, expected.size);
    size_t size = expected.size;
    assert_int_equal(snappy_uncompress(block.data, block.size, (char *)plain->data, &size), 0);
    assert_true(slice_equals((Slice){(char *)plain->data, size}, expected));
}

/* Noise in some of a number's bytes, on a slope, with an outlier now and then. */
static Buffer *random_numbers(Fixture *f, size_t start) {
    size_t count = 5000 + random_below(f, 70000);
    Buffer *data = exact_copy(f, NULL, start + count * 8);
    uint64_t noise = (((uint64_t)1 << random_below(f, 40)) - 1) << 8 * random_below(f, 4);
    uint64_t base = random_bits(f), slope = random_below(f, 3), rarity = 2U << random_below(f, 16);
    memset(data->data, 7, start);
    for (size_t i = 0; i < count; i++) {
        uint64_t mask = random_below(f, rarity) ? noise : UINT64_MAX;
        memcpy(data->data + start + i * 8,
               &(uint64_t){(base ^ (random_bits(f) & mask)) + i * slope}, 8);
    }
    return data;
}

static void snappy_round_trips_with_the_library(void **state) {
    Fixture *f = *state;
    for (int i = 0; i < 600; i++) {
        SCOPED(buffer_release) Buffer *data = i % 7 ? random_data(f) : random_numbers(f, i % 8);
        SCOPED(buffer_release) Buffer *block = compressed(f, buffer_slice(data), i & 1);
        SCOPED(buffer_release) Buffer *plain = exact_copy(f, NULL, data->size);
        assert_library_reads(f, buffer_slice(block), buffer_slice(data));
        assert_true(
            snappy_decode(buffer_slice(block), plain->data, plain->size, NULL, i % LOOPS_COUNT));
        assert_true(slice_equals(buffer_slice(plain), buffer_slice(data)));
    }
}

static void snappy_shrinks_numbers_about_as_well_as_the_library(void **state) {
    Fixture *f = *state;
    enum { COUNT = 20000, LEVEL_BYTES = 7 };
    const int64_t steps[] = {1, 1000, 1000000000};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        SCOPED(buffer_release) Buffer *data = exact_copy(f, NULL, LEVEL_BYTES + COUNT * 8);
        memset(data->data, 1, LEVEL_BYTES);
        for (int64_t row = 0; row < COUNT; row++)
            memcpy(data->data + LEVEL_BYTES + row * 8, &(int64_t){row * steps[i]}, 8);
        SCOPED(buffer_release) Buffer *ours = compressed(f, buffer_slice(data), false);
        SCOPED(buffer_release) Buffer *theirs = compressed(f, buffer_slice(data), true);
        assert_in_range(ours->size, 1, theirs->size + theirs->size / 20);
    }
}

static void snappy_by_words_reads_back_and_is_no_larger(void **state) {
    Fixture *f = *state;
    size_t by_words = 0, total = 0, searched_total = 0;
    SnappyWords words = {0};
    for (int i = 0; i < 150; i++) {
        size_t start = random_below(f, 100);
        SCOPED(buffer_release) Buffer *data = random_numbers(f, start);
        SCOPED(buffer_release) Buffer *searched = compressed(f, buffer_slice(data), false);
        SCOPED(bytes_release) Bytes block = {.budget = f->budget};
        SCOPED(bytes_release) Bytes twin = {.budget = f->budget};
        if (i % 4) /* or else what was learnt from other numbers stays */
            words = (SnappyWords){0};
        SnappyWords portable = words;
        words.loops = i % 3 ? LOOPS_WIDEST : LOOPS_AVX2;
        portable.loops = LOOPS_PORTABLE;
        OK(snappy_encode_words(&words, buffer_slice(data), start, &block, &f->err));
        OK(snappy_encode_words(&portable, buffer_slice(data), start, &twin, &f->err));
        assert_library_reads(f, bytes_slice(&block), buffer_slice(data));
        assert_true(slice_equals(bytes_slice(&block), bytes_slice(&twin)));
        by_words += words.word_cost > 0;
        total += block.size;
        searched_total += searched->size;
    }
    assert_in_range(by_words, 30, 149);
    assert_in_range(total, 1, searched_total);
}

static void snappy_judges_damage_as_the_library_does(void **state) {
    Fixture *f = *state;
    for (int i = 0; i < 400; i++) {
        SCOPED(buffer_release) Buffer *data = random_data(f);
        SCOPED(buffer_release) Buffer *block = compressed(f, buffer_slice(data), true);
        SCOPED(buffer_release) Buffer *ours = exact_copy(f, NULL, data->size);
        for (int damage = 0; damage < 4; damage++) {
            block->data[random_below(f, block->size)] ^= 1 << random_below(f, 8);
            size_t size = data->size;
            bool valid = snappy_uncompress((char *)block->data, block->size, (char *)data->data,
                                           &size) == SNAPPY_OK &&
                         size == data->size;
            assert_int_equal(
                snappy_decode(buffer_slice(block), ours->data, ours->size, NULL, i % LOOPS_COUNT),
                valid);
            assert_true(!valid || slice_equals(buffer_slice(ours), buffer_slice(data)));
        }
    }
}

static void snappy_reads_copies_with_long_offsets(void **state) {
    Fixture *f = *state;
    const char block[] = "\x09\x08xyz\x17\x03\0\0\0";
    SCOPED(buffer_release) Buffer *input = exact_copy(f, block, sizeof block - 1);
    SCOPED(buffer_release) Buffer *plain = exact_copy(f, NULL, 9);
    assert_true(snappy_decode(buffer_slice(input), plain->data, plain->size, NULL, LOOPS_WIDEST));
    assert_memory_equal(plain->data, "xyzxyzxyz", 9);
}

/* Copies of the copy before, whose first reaches back by nearly the largest offset. */
static void snappy_reads_chains_of_copies_from_afar(void **state) {
    Fixture *f = *state;
    enum { LINKS = 9000, LINK_BYTES = 8, SIZE = COPY_2_OFFSET + LINKS * LINK_BYTES };
    for (int i = 0; i < 30; i++) {
        SCOPED(buffer_release) Buffer *data = exact_copy(f, NULL, SIZE);
        SCOPED(buffer_release) Buffer *room = exact_copy(f, NULL, SIZE);
        for (size_t at = 0; at < SIZE; at++)
            data->data[at] = (uint8_t)random_bits(f);
        uint8_t *end =
            snappy_put_literal(snappy_put_size(room->data, SIZE), data->data, COPY_2_OFFSET);
        for (size_t at = COPY_2_OFFSET; at < SIZE; at += LINK_BYTES) {
            uint32_t far = COPY_2_OFFSET - random_below(f, 1U << random_below(f, 16));
            uint32_t offset = random_below(f, 100) ? LINK_BYTES : far;
            memcpy(data->data + at + 1, data->data + at + 1 - offset, LINK_BYTES - 1);
            end = snappy_put_literal(end, data->data + at, 1);
            end = snappy_put_copy(end, offset, LINK_BYTES - 1);
        }
        SCOPED(buffer_release) Buffer *block = exact_copy(f, room->data, end - room->data);
        assert_true(snappy_decode(buffer_slice(block), room->data, SIZE, NULL, i % LOOPS_COUNT));
        assert_memory_equal(room->data, data->data, SIZE);
    }
}

typedef LIST(ByteEdit) ByteEdits;

static ByteEdits random_edits(Fixture *f, Slice plain, Slice supply, Bytes *edited) {
    ByteEdits edits = {0};
    uint32_t widest_gap = 4U << random_below(f, 17), kept = 0, start;
    while ((start = kept + random_below(f, widest_gap)) <= plain.size) {
        uint32_t removed = random_below(f, 1U << random_below(f, 8));
        uint32_t inserted = random_below(f, 1U << random_below(f, 8));
        ByteEdit edit = {start, MIN(removed, plain.size - start), {supply.data, inserted}};
        OK(LIST_PUSH(&f->arena, edits, edit, &f->err));
        OK(bytes_append(edited, plain.data + kept, start - kept, &f->err));
        OK(bytes_append_slice(edited, edit.inserted, &f->err));
        kept = start + edit.removed;
    }
    OK(bytes_append_slice(edited, slice_from(plain, kept), &f->err));
    return edits;
}

static void a_splice_reads_as_the_edited_bytes(void **state) {
    Fixture *f = *state;
    char supply[256];
    for (size_t i = 0; i < sizeof supply; i++)
        supply[i] = (char)random_bits(f);
    SCOPED(bytes_release) Bytes scratch = {.budget = f->budget};
    for (int i = 0; i < 400; i++) {
        SCOPED(buffer_release) Buffer *data = i % 11 ? random_data(f) : random_numbers(f, i % 8);
        SCOPED(buffer_release) Buffer *block = compressed(f, buffer_slice(data), i & 1);
        for (int round = 0; round < 2; round++) {
            SnappySegment *segments;
            OK(ARENA_ARRAY(&f->arena, segments, snappy_segment_limit(data->size), &f->err));
            assert_true(snappy_decode(buffer_slice(block), data->data, data->size, segments,
                                      i % LOOPS_COUNT));
            SCOPED(bytes_release) Bytes edited = {.budget = f->budget};
            SCOPED(bytes_release) Bytes spliced = {.budget = f->budget};
            ByteEdits edits = random_edits(f, buffer_slice(data), (Slice){supply, 128}, &edited);
            SnappySplice splice = {buffer_slice(block), buffer_slice(data), segments,
                                   edits.items,         edits.count,        i / 3 % LOOPS_COUNT};
            OK(snappy_splice(&splice, &scratch, &spliced, &f->err));
            assert_library_reads(f, bytes_slice(&spliced), bytes_slice(&edited));
            buffer_release(&data);
            buffer_release(&block);
            data = exact_copy(f, edited.data, edited.size);
            block = exact_copy(f, spliced.data, spliced.size);
            arena_release(&f->arena);
        }
    }
}

static void assert_decompresses(Fixture *f, Codec codec, Slice input, Slice expected) {
    SCOPED(codec_state_release) CodecState codecs = {0};
    SCOPED(buffer_release) Buffer *out = exact_copy(f, NULL, expected.size + 1);
    OK(codec_decompress(&codecs, codec, input, out->data, expected.size, &f->err));
    assert_memory_equal(out->data, expected.data, expected.size);
    FAILS(codec_decompress(&codecs, codec, input, out->data, expected.size + 1, &f->err),
          ERR_FAILED_READ_FILE__NO_HINT);
}

static void gzip_members_may_be_concatenated(void **state) {
    char members[256];
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(1);
    size_t size = libdeflate_gzip_compress(compressor, "first ", 6, members, sizeof members);
    size +=
        libdeflate_gzip_compress(compressor, "second", 6, members + size, sizeof members - size);
    libdeflate_free_compressor(compressor);
    assert_decompresses(*state, CODEC_GZIP, (Slice){members, size}, SLICE("first second"));
}

static void lz4_may_be_framed_or_bare(void **state) {
    Slice text = SLICE("again and again and again and again");
    char framed[256] = {[3] = (char)text.size};
    framed[7] = (char)LZ4_compress_default(text.data, framed + 8, (int)text.size, 128);
    Slice frame = {framed, 8 + framed[7]};
    assert_decompresses(*state, CODEC_LZ4, frame, text);
    assert_decompresses(*state, CODEC_LZ4, slice_from(frame, 8), text);
    assert_decompresses(*state, CODEC_LZ4_RAW, slice_from(frame, 8), text);
}

static void what_is_written_reads_back(void **state) {
    Fixture *f = *state;
    SCOPED(codec_state_release) CodecState codecs = {0};
    SCOPED(buffer_release) Buffer *data = exact_copy(f, "to and fro, to and fro", 22);
    const char *names[] = {"None", "uncompressed", "SNAPPY", "zstd", "gzip"};
    Codec codec;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        SCOPED(bytes_release) Bytes block = {.budget = f->budget};
        assert_true(codec_find_writable(names[i], &codec));
        OK(codec_compress(&codecs, codec, buffer_slice(data), &block, &f->err));
        assert_decompresses(f, codec, bytes_slice(&block), buffer_slice(data));
    }
    assert_false(codec_find_writable("brotli", &codec));
    FAILS(codec_decompress(&codecs, CODEC_LZO, buffer_slice(data), data->data, 1, &f->err),
          ERR_UNSUPPORTED_FEATURE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(snappy_round_trips_with_the_library),
        TEST(snappy_shrinks_numbers_about_as_well_as_the_library),
        TEST(snappy_by_words_reads_back_and_is_no_larger),
        TEST(snappy_judges_damage_as_the_library_does),
        TEST(snappy_reads_copies_with_long_offsets),
        TEST(snappy_reads_chains_of_copies_from_afar),
        TEST(a_splice_reads_as_the_edited_bytes),
        TEST(gzip_members_may_be_concatenated),
        TEST(lz4_may_be_framed_or_bare),
        TEST(what_is_written_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
