/* Silt's own snappy. Besides compressing and decompressing, it can edit a compressed block without
 * searching for matches again. MEMORY_PADDING follows every input and output. */
#pragma once

#include "base/buffer.h"
#include "base/cpu.h"

/* A stretch of whole elements. Decompression notes them so that a splice can skip most. */
typedef struct SnappySegment {
    uint32_t input_end;
    uint32_t output_end;
    uint32_t reach; /* the lowest position that it copies from or writes */
} SnappySegment;

enum { SNAPPY_SEGMENT_BYTES = 16 << 10 };

static inline size_t snappy_segment_limit(size_t size) {
    return size / SNAPPY_SEGMENT_BYTES + 1;
}

/* False unless the input is a valid block of exactly `size` bytes. `segments` is NULL, or has room
 * for snappy_segment_limit(size). */
bool snappy_decode(Slice input, uint8_t *out, size_t size, SnappySegment *segments, Loops loops);

/* Appends to `out`. */
Status snappy_encode(Slice input, Bytes *out, Error *err);

/* Puts `inserted` in the place of `removed` bytes at `start`. Either may be empty. */
typedef struct ByteEdit {
    uint32_t start;
    uint32_t removed;
    Slice inserted;
} ByteEdit;

typedef struct SnappySplice {
    Slice compressed;
    Slice plain;                   /* what snappy_decode made of it */
    const SnappySegment *segments; /* likewise */
    const ByteEdit *edits;         /* ascending, and not overlapping */
    size_t edit_count;
    Loops loops;
} SnappySplice;

/* The most that a splice's edits may remove and insert in all. */
enum { SNAPPY_SPLICE_BYTES = 1 << 22 };

/* Appends the compressed form of the edited bytes. No removed byte survives in it. It is larger
 * than snappy_encode's by about three times what the edits touch. */
Status snappy_splice(const SnappySplice *splice, Bytes *scratch, Bytes *out, Error *err);
