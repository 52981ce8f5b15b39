/* Encoding of levels, dictionary indices and booleans: Parquet's RLE and bit-packing hybrid.
 * Every value is below 2^bit_width, and `values` is followed by MEMORY_PADDING. All append. */
#pragma once

#include "base/buffer.h"
#include "formats/parquet/rle.h"

/* Bare runs, with neither a length nor a width before them. */
Status rle_encode(const uint32_t *values, size_t count, int bit_width, Bytes *out, Error *err);
Status rle_encode_bytes(const uint8_t *values, size_t count, int bit_width, Bytes *out, Error *err);
Status rle_encode_repeated(uint32_t value, size_t count, int bit_width, Bytes *out, Error *err);

/* The levels of a version 1 data page, with their length before them; nothing if `max_level` is 0.
 * NULL `levels` are all `max_level`. */
Status rle_encode_levels(const uint8_t *levels, size_t count, int max_level, Bytes *out,
                         Error *err);
/* The values of a dictionary-encoded page: the width that `entry_count` entries need, then runs. */
Status rle_encode_indices(const uint32_t *indices, size_t count, uint32_t entry_count, Bytes *out,
                          Error *err);
/* PLAIN booleans, from a byte each. */
Status rle_pack_booleans(const uint8_t *values, size_t count, Bytes *out, Error *err);
