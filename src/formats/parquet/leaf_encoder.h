/* One leaf column of one row group, from vectors to a chunk of version 1 pages. */
#pragma once

#include "formats/parquet/chunk.h"
#include "formats/parquet/dictionary_builder.h"
#include "formats/parquet/encoder.h"
#include "formats/parquet/shred.h"

/* Working memory that one thread lends to any leaf. Starts from leaf_scratch_init. */
typedef struct LeafScratch {
    Shredded shredded;
    Bytes plain, page, compressed, used;
    Bytes translation; /* a source dictionary's entries as ours */
    Bytes new_slots, new_indices;
    const Vector *translated;
    CodecState codecs;
} LeafScratch;

LeafScratch leaf_scratch_init(Budget *budget);
void leaf_scratch_release(LeafScratch *scratch);

typedef enum LeafMode { LEAF_GATHERING, LEAF_SAMPLING, LEAF_DICTIONARY, LEAF_PLAIN } LeafMode;

/* What the chunks of one leaf share. Starts zeroed. */
typedef struct LeafHistory {
    atomic_int
        plain_chunks; /* how many more go without a sample, since one was against a dictionary */
    /* Likewise for chunks that end before a sample would, with at most so many values. */
    atomic_int short_plain_chunks;
    atomic_size_t short_chunk_values;
    _Atomic SnappyWords words;
    bool samples_one_step; /* for a leaf among so many that their samples would fill the memory */
} LeafHistory;

/* Starts from leaf_encoder_init; zeroed, it may be released. */
typedef struct LeafEncoder {
    const StoredLeaf *leaf;
    LeafHistory *history;
    uint32_t page_row_limit;
    uint32_t step_rows;
    LeafMode mode;
    EncodedChunk chunk;
    DictionaryBuilder dictionary;

    /* The open page. */
    uint32_t row_count;
    size_t level_count, value_count;
    Bytes repetitions;
    Bytes definitions; /* empty while every level has a value */
    Bytes values;      /* PLAIN, or 32-bit dictionary indices */
} LeafEncoder;

LeafEncoder leaf_encoder_init(Budget *budget, const StoredLeaf *leaf, LeafHistory *history,
                              Codec codec, uint32_t page_rows);
void leaf_encoder_release(LeafEncoder *encoder);
size_t leaf_encoder_size_bytes(const LeafEncoder *encoder);

/* `column` is the place in the runs of the leaf's top-level field. */
Status leaf_encoder_append(LeafEncoder *encoder, const GroupAppend *append, size_t column,
                           LeafScratch *scratch, Error *err);
/* Completes `chunk`, and frees the rest. */
Status leaf_encoder_finish(LeafEncoder *encoder, LeafScratch *scratch, Error *err);
