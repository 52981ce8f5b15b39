/* PROTOCOL.md, "Deletion Vector Format". A vector is 32-bit Roaring bitmaps, one for each value of
 * the rows' high 32 bits. Sizes and checksums of the file are big-endian, the rest little-endian.
 *
 *   file       | version 1, a byte | size, 4 | vector | its CRC-32, 4 | size, 4 | vector | ...
 *   portable   | magic, 4 | count, 8 | high bits, 4 | bitmap | high bits, 4 | bitmap | ...
 *   native     | magic, 4 | count, 4 | size, 4 | bitmap 0 | size, 4 | bitmap 1 | ...
 *
 * CRoaring checks only sizes, and trusts the values. So a bitmap is measured before it is loaded,
 * and its values are checked one by one as they are taken out. */
#include "delta/vector_file.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <roaring/roaring.h>

#include "base/mutex.h"
#include "store/store.h"

enum {
    PORTABLE_MAGIC = 1681511377,
    NATIVE_MAGIC = 1681511376,
    FILE_VERSION = 1,
    FILE_BYTES = 2 << 20, /* a file is closed once it passes this */
    MOST_CONTAINERS = 1 << 16,
};

static void bitmap_release(roaring_bitmap_t **bitmap) {
    if (*bitmap)
        roaring_bitmap_free(TAKE(*bitmap));
}

static uint32_t load_word(const void *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* ---- Reading ---- */

typedef struct Decoder {
    Slice left;
    uint64_t high_bits, next_row, row_count;
    int64_t found;
    RowSet *out;
    Error *err;
} Decoder;

static Status malformed(Error *err) {
    return error_set(err, ERR_DELTA_DELETION_VECTOR_SIZE_MISMATCH, "its bitmap is malformed");
}

static Status take_word(Decoder *decoder, uint32_t *out) {
    if (decoder->left.size < sizeof *out)
        return malformed(decoder->err);
    *out = load_word(decoder->left.data);
    decoder->left = slice_from(decoder->left, sizeof *out);
    return STATUS_OK;
}

static bool take_row(uint32_t low_bits, void *context) {
    Decoder *decoder = context;
    uint64_t row = decoder->high_bits << 32 | low_bits;
    if (row < decoder->next_row || row >= decoder->row_count) {
        error_format(decoder->err, ERR_DELTA_DELETION_VECTOR_INVALID_ROW_INDEX,
                     "its row %" PRIu64 " is out of order, or past the file's %" PRIu64 " rows",
                     row, decoder->row_count);
        return false;
    }
    if (row / 64 >= decoder->out->word_count &&
        row_set_reserve(decoder->out, row + 1, decoder->err) != STATUS_OK)
        return false;
    row_set_put(decoder->out, row);
    decoder->next_row = row + 1;
    decoder->found++;
    return true;
}

static Status take_bitmap(Decoder *decoder) {
    Slice bytes = decoder->left;
    /* The library reads this count as signed, and misses a negative one. */
    if (bytes.size < 8 || (load_word(bytes.data) == SERIAL_COOKIE_NO_RUNCONTAINER &&
                           load_word(bytes.data + 4) > MOST_CONTAINERS))
        return malformed(decoder->err);
    size_t size = roaring_bitmap_portable_deserialize_size(bytes.data, bytes.size);
    if (!size)
        return malformed(decoder->err);
    SCOPED(bitmap_release)
    roaring_bitmap_t *bitmap = roaring_bitmap_portable_deserialize_safe(bytes.data, size);
    if (!bitmap)
        return malformed(decoder->err);
    decoder->left = slice_from(bytes, size);
    return roaring_iterate(bitmap, take_row, decoder) ? STATUS_OK : STATUS_FAILED;
}

static Status decode(Decoder *decoder) {
    uint32_t magic = 0;
    uint32_t count = 0;
    uint32_t count_high = 0;
    TRY(take_word(decoder, &magic));
    TRY(take_word(decoder, &count));
    /* The protocol's own example is the native layout with big-endian numbers around the bitmaps.
     */
    if (magic == __builtin_bswap32(NATIVE_MAGIC))
        count = __builtin_bswap32(count);
    else if (magic == PORTABLE_MAGIC)
        TRY(take_word(decoder, &count_high));
    else if (magic != NATIVE_MAGIC)
        return malformed(decoder->err);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t word = 0;
        TRY(take_word(decoder, &word));
        decoder->high_bits = magic == PORTABLE_MAGIC ? word : i;
        TRY(take_bitmap(decoder));
    }
    return count_high ? malformed(decoder->err) : STATUS_OK;
}

static Status fetch(const DeletionVector *vector, Bytes *storage, Slice *out, Error *err) {
    if (!vector->location) {
        TRY(deletion_vector_inline_bytes(vector, storage, err));
        *out = bytes_slice(storage);
        return STATUS_OK;
    }
    SCOPED(input_close) InputFile *file = NULL;
    size_t size = (size_t)vector->size_bytes;
    uint64_t offset = (uint64_t)MAX(vector->offset, 0);
    TRY(input_open(storage->budget, vector->location, &file, err));
    if (offset + size + 8 > input_size(file))
        return error_set(err, ERR_DELTA_DELETION_VECTOR_SIZE_MISMATCH, "the file is too short");
    TRY(bytes_reserve(storage, size + 8, err));
    TRY(input_read(file, offset, size + 8, storage->data, err));
    *out = (Slice){(const char *)storage->data + 4, size};
    if (__builtin_bswap32(load_word(storage->data)) != size)
        return error_set(err, ERR_DELTA_DELETION_VECTOR_SIZE_MISMATCH,
                         "its size is not the %zu bytes that the log states", size);
    if (__builtin_bswap32(load_word(out->data + size)) != libdeflate_crc32(0, out->data, size))
        return error_set(err, ERR_DELTA_DELETION_VECTOR_CHECKSUM_MISMATCH,
                         "its checksum does not match");
    return STATUS_OK;
}

static Status read_rows(const DeletionVector *vector, uint64_t row_count, RowSet *out, Error *err) {
    SCOPED(bytes_release) Bytes storage = {.budget = out->budget};
    Decoder decoder = {.row_count = row_count, .out = out, .err = err};
    TRY(fetch(vector, &storage, &decoder.left, err));
    TRY(decode(&decoder));
    if (decoder.found != vector->cardinality)
        return error_set(err, ERR_DELTA_DELETION_VECTOR_CARDINALITY_MISMATCH,
                         "it has %" PRId64 " rows, but the log states %" PRId64, decoder.found,
                         vector->cardinality);
    return STATUS_OK;
}

Status vector_file_read(const DeletionVector *vector, uint64_t row_count, RowSet *out, Error *err) {
    if (vector && read_rows(vector, row_count, out, err) != STATUS_OK)
        return error_prefix(err, "cannot read a deletion vector in %s",
                            vector->location ? vector->location : "the log");
    return STATUS_OK;
}

/* ---- Writing ---- */

static Status append_word(Bytes *out, uint32_t word, Error *err) {
    return bytes_append(out, &word, sizeof word, err);
}

static Status encode_bitmap(const RowSet *rows, uint32_t high_bits, Bytes *out, Error *err) {
    enum { STEP = 4096 };
    uint32_t values[STEP];
    uint64_t start = (uint64_t)high_bits << 32;
    uint64_t end = MIN(start + (UINT64_C(1) << 32), rows->word_count * 64);
    SCOPED(bitmap_release) roaring_bitmap_t *bitmap = roaring_bitmap_create();
    if (!bitmap)
        return error_set(err, ERR_OUT_OF_MEMORY, "there is no memory for a deletion vector");
    for (uint64_t first = start; first < end; first += STEP) {
        uint32_t count = row_set_list(rows, first, STEP, values);
        for (uint32_t i = 0; i < count; i++)
            values[i] += (uint32_t)first;
        roaring_bitmap_add_many(bitmap, count, values);
    }
    roaring_bitmap_run_optimize(bitmap);
    TRY(append_word(out, high_bits, err));
    TRY(bytes_reserve(out, roaring_bitmap_portable_size_in_bytes(bitmap), err));
    out->size += roaring_bitmap_portable_serialize(bitmap, (char *)out->data + out->size);
    return STATUS_OK;
}

/* The vector as a file holds it, with its size and checksum. */
static Status encode(const RowSet *rows, uint64_t row_count, Bytes *out, Error *err) {
    const uint32_t header[] = {0, PORTABLE_MAGIC, (uint32_t)((row_count - 1) >> 32) + 1, 0};
    TRY(bytes_append(out, header, sizeof header, err));
    for (uint32_t high_bits = 0; high_bits < header[2]; high_bits++)
        TRY(encode_bitmap(rows, high_bits, out, err));
    size_t size = out->size - 4;
    if (size > INT32_MAX)
        return error_set(err, ERR_LIMIT_EXCEEDED, "a deletion vector would take over 2 GB");
    memcpy(out->data, &(uint32_t){__builtin_bswap32((uint32_t)size)}, 4);
    return append_word(out, __builtin_bswap32(libdeflate_crc32(0, out->data + 4, size)), err);
}

struct VectorWriter {
    Budget *budget;
    Transaction *transaction;
    pthread_mutex_t lock; /* over the open file */
    OutputFile *output;
    Slice name;
};

Status vector_writer_create(Budget *budget, Transaction *transaction, VectorWriter **out,
                            Error *err) {
    TRY(MEMORY_NEW(budget, *out, err));
    **out = (VectorWriter){
        .budget = budget, .transaction = transaction, .lock = PTHREAD_MUTEX_INITIALIZER};
    return STATUS_OK;
}

void vector_writer_destroy(VectorWriter **writer) {
    if (*writer) {
        output_close(&(*writer)->output);
        pthread_mutex_destroy(&(*writer)->lock);
    }
    memory_free(writer);
}

Status vector_writer_finish(VectorWriter *writer, Error *err) {
    SCOPED(output_close) OutputFile *output = TAKE(writer->output);
    return output ? output_finish(output, err) : STATUS_OK;
}

static Status store_vector(VectorWriter *writer, Slice bytes, DeletionVector *vector, Error *err) {
    LOCK_SCOPE(&writer->lock);
    if (!writer->output) {
        const char *location;
        TRY(transaction_new_vector_file(writer->transaction, &writer->name, &location, err));
        TRY(output_open(writer->budget, location, OUTPUT_NEW, &writer->output, err));
        TRY(output_write(writer->output, &(uint8_t){FILE_VERSION}, 1, err));
    }
    vector->text = writer->name;
    vector->offset = (int64_t)output_size(writer->output);
    TRY(output_write(writer->output, bytes.data, bytes.size, err));
    return output_size(writer->output) < FILE_BYTES ? STATUS_OK : vector_writer_finish(writer, err);
}

Status vector_writer_add(VectorWriter *writer, const DataFile *file, uint64_t row_count,
                         const RowSet *deleted, Error *err) {
    SCOPED(bytes_release) Bytes bytes = {.budget = writer->budget};
    TRY(encode(deleted, row_count, &bytes, err));
    DeletionVector vector = {.storage = VECTOR_RELATIVE,
                             .size_bytes = (int64_t)bytes.size - 8,
                             .cardinality = (int64_t)deleted->count};
    TRY(store_vector(writer, bytes_slice(&bytes), &vector, err));
    return transaction_set_vector(writer->transaction, file, (int64_t)row_count, &vector, err);
}
