/* Block compression, numbered as Parquet numbers it. */
#pragma once

#include "base/buffer.h"

typedef enum Codec {
    CODEC_NONE = 0,
    CODEC_SNAPPY = 1,
    CODEC_GZIP = 2,
    CODEC_LZO = 3,
    CODEC_BROTLI = 4,
    CODEC_LZ4 = 5, /* in Hadoop's frames, or bare */
    CODEC_ZSTD = 6,
    CODEC_LZ4_RAW = 7,
} Codec;

/* The libraries' contexts, made on first use, for one thread at a time. Starts zeroed. */
typedef struct CodecState {
    void *zstd_compressor, *zstd_decompressor, *gzip_compressor, *gzip_decompressor;
    /* If the owner sets this, decompressing snappy fills it in for a splice: see snappy.h. */
    struct SnappySegment *snappy_segments;
} CodecState;
void codec_state_release(CodecState *state);

/* The codecs that Silt writes: "snappy", "zstd", "gzip", "none" or "uncompressed", in any case. */
bool codec_find_writable(const char *name, Codec *out);
/* The same, for which another name is an error. */
Status codec_choose(const char *name, Codec *out, Error *err);
/* What a Parquet file's name says of it: ".snappy", or "" for none. */
const char *codec_extension(Codec codec);

/* Gzip, LZ4 and snappy cannot grow this much. Zstd and brotli make gigabytes of kilobytes. */
enum { CODEC_MOST_GROWTH = 1100, CODEC_FREE_BYTES = 256 << 20 };

/* Whether a block is too large for its compressed size to be read. */
static inline bool codec_is_bomb(uint64_t compressed_bytes, uint64_t size) {
    return size > CODEC_FREE_BYTES && size / CODEC_MOST_GROWTH > compressed_bytes;
}

/* Fails unless the input holds exactly `size` bytes. MEMORY_PADDING follows both buffers. */
Status codec_decompress(CodecState *state, Codec codec, Slice input, uint8_t *out, size_t size,
                        Error *err);
/* Appends to `out`. MEMORY_PADDING follows the input. */
Status codec_compress(CodecState *state, Codec codec, Slice input, Bytes *out, Error *err);
