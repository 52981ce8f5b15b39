/* One entry point over the compression libraries. */
#include "formats/codec/codec.h"

#include <brotli/decode.h>
#include <libdeflate.h>
#include <limits.h>
#include <lz4.h>
#include <zstd.h>

#include "formats/codec/snappy.h"

/* Level 1 is several times faster than the library's default, for a few percent in size. */
enum { ZSTD_LEVEL = 1, GZIP_LEVEL = 1 };

static const char *const CODEC_NAMES[] = {
    [CODEC_NONE] = "uncompressed", [CODEC_SNAPPY] = "snappy",   [CODEC_GZIP] = "gzip",
    [CODEC_LZO] = "lzo",           [CODEC_BROTLI] = "brotli",   [CODEC_LZ4] = "lz4",
    [CODEC_ZSTD] = "zstd",         [CODEC_LZ4_RAW] = "lz4_raw",
};

/* Making a zstd context asks the processor what it can do, which is slow in a virtual machine, and
 * a scan has a state for every column chunk. So a few contexts wait here for the next state. */
static void *_Atomic idle_decompressors[16];

static void *take_zstd_decompressor(void) {
    for (size_t i = 0; i < COUNT_OF(idle_decompressors); i++) {
        void *idle = atomic_exchange(&idle_decompressors[i], NULL);
        if (idle)
            return idle;
    }
    return ZSTD_createDCtx();
}

static void give_up_zstd_decompressor(void *decompressor) {
    for (size_t i = 0; decompressor && i < COUNT_OF(idle_decompressors); i++)
        decompressor = atomic_exchange(&idle_decompressors[i], decompressor);
    ZSTD_freeDCtx(decompressor);
}

void codec_state_release(CodecState *state) {
    ZSTD_freeCCtx(state->zstd_compressor);
    give_up_zstd_decompressor(state->zstd_decompressor);
    libdeflate_free_compressor(state->gzip_compressor);
    libdeflate_free_decompressor(state->gzip_decompressor);
    *state = (CodecState){0};
}

bool codec_find_writable(const char *name, Codec *out) {
    static const Codec WRITABLE[] = {CODEC_NONE, CODEC_SNAPPY, CODEC_GZIP, CODEC_ZSTD};
    for (size_t i = 0; i < COUNT_OF(WRITABLE); i++) {
        if (strcasecmp(name, CODEC_NAMES[WRITABLE[i]]) == 0 ||
            (WRITABLE[i] == CODEC_NONE && strcasecmp(name, "none") == 0)) {
            *out = WRITABLE[i];
            return true;
        }
    }
    return false;
}

Status codec_choose(const char *name, Codec *out, Error *err) {
    if (codec_find_writable(name, out))
        return STATUS_OK;
    return error_set(err, ERR_CODEC_NOT_AVAILABLE,
                     "Silt does not write the codec '%s': choose snappy, zstd, gzip or none", name);
}

const char *codec_extension(Codec codec) {
    return codec == CODEC_SNAPPY ? ".snappy"
           : codec == CODEC_ZSTD ? ".zstd"
           : codec == CODEC_GZIP ? ".gz"
                                 : "";
}

static Status require_context(const void *context, Error *err) {
    return context ? STATUS_OK : error_set(err, ERR_OUT_OF_MEMORY, "no memory is left for a codec");
}

/* A page may hold several gzip members, one after another. */
static bool gzip_decompress(void *decompressor, Slice input, uint8_t *out, size_t size) {
    size_t produced = 0;
    while (input.size) {
        size_t read, written;
        if (libdeflate_gzip_decompress_ex(decompressor, input.data, input.size, out + produced,
                                          size - produced, &read, &written) != LIBDEFLATE_SUCCESS)
            return false;
        input = slice_from(input, read);
        produced += written;
    }
    return produced == size;
}

static bool lz4_decompress(Slice input, uint8_t *out, size_t size) {
    return input.size <= INT_MAX && size <= INT_MAX &&
           LZ4_decompress_safe(input.data, (char *)out, (int)input.size, (int)size) == (int)size;
}

static bool read_big_endian_size(Slice *input, size_t *out) {
    uint32_t word;
    if (input->size < sizeof word)
        return false;
    memcpy(&word, input->data, sizeof word);
    *out = __builtin_bswap32(word);
    *input = slice_from(*input, sizeof word);
    return true;
}

/* Frames of: | decompressed size | compressed size | block | compressed size | block | ... */
static bool hadoop_lz4_decompress(Slice input, uint8_t *out, size_t size) {
    size_t frame_left = 0, block_size;
    while (input.size) {
        if (!frame_left && (!read_big_endian_size(&input, &frame_left) || frame_left > size))
            return false;
        if (!read_big_endian_size(&input, &block_size) || block_size > MIN(input.size, INT_MAX))
            return false;
        int written = LZ4_decompress_safe(input.data, (char *)out, (int)block_size,
                                          (int)MIN(frame_left, INT_MAX));
        if (written < 0)
            return false;
        input = slice_from(input, block_size);
        out += written;
        size -= written;
        frame_left -= written;
    }
    return size == 0;
}

static bool brotli_decompress(Slice input, uint8_t *out, size_t size) {
    size_t written = size;
    return BrotliDecoderDecompress(input.size, (const uint8_t *)input.data, &written, out) ==
               BROTLI_DECODER_RESULT_SUCCESS &&
           written == size;
}

Status codec_decompress(CodecState *state, Codec codec, Slice input, uint8_t *out, size_t size,
                        Error *err) {
    /* Writers store no bytes at all for a page whose values are all NULL. */
    if (input.size == 0 && size == 0)
        return STATUS_OK;
    bool intact;
    switch (codec) {
    case CODEC_NONE:
        intact = input.size == size;
        if (intact)
            memcpy(out, input.data, size);
        break;
    case CODEC_SNAPPY:
        intact = snappy_decode(input, out, size, state->snappy_segments, LOOPS_WIDEST);
        break;
    case CODEC_GZIP:
        if (!state->gzip_decompressor)
            state->gzip_decompressor = libdeflate_alloc_decompressor();
        TRY(require_context(state->gzip_decompressor, err));
        intact = gzip_decompress(state->gzip_decompressor, input, out, size);
        break;
    case CODEC_BROTLI:
        intact = brotli_decompress(input, out, size);
        break;
    case CODEC_LZ4:
        intact = hadoop_lz4_decompress(input, out, size) || lz4_decompress(input, out, size);
        break;
    case CODEC_LZ4_RAW:
        intact = lz4_decompress(input, out, size);
        break;
    case CODEC_ZSTD:
        if (!state->zstd_decompressor)
            state->zstd_decompressor = take_zstd_decompressor();
        TRY(require_context(state->zstd_decompressor, err));
        intact = ZSTD_decompressDCtx(state->zstd_decompressor, out, size, input.data, input.size) ==
                 size;
        break;
    case CODEC_LZO:
        return error_set(err, ERR_UNSUPPORTED_FEATURE, "LZO compression is not supported");
    default:
        return error_set(err, ERR_FAILED_READ_FILE__NO_HINT, "unknown compression codec %d", codec);
    }
    if (!intact)
        return error_set(err, ERR_FAILED_READ_FILE__NO_HINT,
                         "%s data is damaged: it does not hold the %zu bytes that it should",
                         CODEC_NAMES[codec], size);
    return STATUS_OK;
}

static Status zstd_compress(CodecState *state, Slice input, Bytes *out, Error *err) {
    if (!state->zstd_compressor)
        state->zstd_compressor = ZSTD_createCCtx();
    TRY(require_context(state->zstd_compressor, err));
    size_t room = ZSTD_compressBound(input.size);
    TRY(bytes_reserve(out, room, err));
    size_t written = ZSTD_compressCCtx(state->zstd_compressor, out->data + out->size, room,
                                       input.data, input.size, ZSTD_LEVEL);
    if (ZSTD_isError(written))
        return error_set(err, ERR_OUT_OF_MEMORY, "zstd failed: %s", ZSTD_getErrorName(written));
    out->size += written;
    return STATUS_OK;
}

static Status gzip_compress(CodecState *state, Slice input, Bytes *out, Error *err) {
    if (!state->gzip_compressor)
        state->gzip_compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
    TRY(require_context(state->gzip_compressor, err));
    size_t room = libdeflate_gzip_compress_bound(state->gzip_compressor, input.size);
    TRY(bytes_reserve(out, room, err));
    out->size += libdeflate_gzip_compress(state->gzip_compressor, input.data, input.size,
                                          out->data + out->size, room);
    return STATUS_OK;
}

Status codec_compress(CodecState *state, Codec codec, Slice input, Bytes *out, Error *err) {
    switch (codec) {
    case CODEC_NONE:
        return bytes_append_slice(out, input, err);
    case CODEC_SNAPPY:
        return snappy_encode(input, out, err);
    case CODEC_GZIP:
        return gzip_compress(state, input, out, err);
    case CODEC_ZSTD:
        return zstd_compress(state, input, out, err);
    default:
        return error_set(err, ERR_UNSUPPORTED_FEATURE, "Silt does not write %s compression",
                         CODEC_NAMES[codec]);
    }
}
