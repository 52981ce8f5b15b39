/* What the parts of patching share. patch_chunk.c lists the pages and writes them in order,
 * patch_rows.c turns edited rows into changes to a page's values, patch_plain.c and
 * patch_dictionary.c apply those, and patch_bytes.c compresses the result. */
#pragma once

#include "formats/codec/snappy.h"
#include "formats/parquet/page.h"
#include "formats/parquet/patch.h"

typedef struct Span {
    uint32_t start, count;
} Span;

/* A data page of the old chunk, and what it becomes. */
typedef struct PatchedPage {
    PageHeader header;
    uint64_t offset;
    Span deleted, patched; /* parts of the edit's selections */
    Span fresh;            /* part of the patcher's fresh values */
    uint32_t first_row;
    uint32_t row_count, null_count; /* after the edit */
    ValueStatistics statistics;
    bool has_statistics;
    bool is_changed;
    size_t levels_start, levels_size; /* the new definition runs, in the patcher's `levels` */

    /* A page of dictionary indices, once they are in the patcher's `indices`. */
    bool is_unpacked;
    size_t indices_start;
} PatchedPage;

#define NO_VALUE UINT32_MAX

/* A row whose old value goes, or that gets a new one, or both. */
typedef struct Change {
    uint32_t position; /* among the page's old values, which leave out NULLs */
    uint32_t fresh;    /* the new one among the fresh values, or NO_VALUE */
    bool had_value;
} Change;

typedef LIST(uint32_t) Numbers;

/* PLAIN values that can be reached by number. A boolean takes a byte. */
typedef struct PlainValues {
    const uint8_t *data;
    uint32_t count;
    uint32_t width;  /* 0 for byte arrays */
    Numbers offsets; /* of byte arrays, and of their end */
} PlainValues;

static inline size_t plain_offset(const PlainValues *values, uint32_t number) {
    return values->width ? (size_t)number * values->width : values->offsets.items[number];
}

/* A byte array comes with its length before it. */
static inline Slice plain_at(const PlainValues *values, uint32_t number) {
    size_t start = plain_offset(values, number);
    size_t size = values->width ? values->width : values->offsets.items[number + 1] - start;
    return (Slice){(const char *)values->data + start, size};
}

/* A place in the hash table of distinct fresh values. */
typedef struct FreshSlot {
    uint64_t hash;
    uint32_t size; /* 0 if the slot is empty */
    uint32_t number;
} FreshSlot;

/* A page reader that keeps what a splice of its current page needs. */
typedef struct PageSource {
    PageReader reader;
    PageBody body;
    LIST(SnappySegment) segments;
} PageSource;

struct Patcher {
    Budget *budget;
    const ColumnEdit *edit;
    size_t leaf;
    bool is_optional;
    SpliceAccount *account;
    EncodedChunk *chunk;
    LIST(PatchedPage) pages;
    PageSource data, dictionary;
    CodecState codecs;

    /* The values that the patch brings, leaving out NULLs. */
    Numbers slots;
    Bytes fresh_bytes;
    PlainValues fresh;

    /* The page at hand. */
    PlainValues old;
    LIST(Change) changes;
    LIST(ByteEdit) edits;
    Bytes old_levels, new_levels; /* a byte a row */
    Bytes levels;
    Bytes prefix, edited, compressed, scratch;

    /* Dictionary encoding. */
    PlainValues entries;
    uint32_t entry_count;  /* with those added and, in the end, without those removed */
    Numbers fresh_indices; /* the entry for each fresh value */
    Numbers additions;     /* the fresh value for each added entry */
    LIST(FreshSlot) table; /* of the distinct fresh values */
    Numbers old_indices, indices;
    Numbers orphans, suspects; /* entries that the chunk, or a page's bounds, may have lost */
    Bytes marks;               /* a byte an entry, all zero between uses */
};

/* For the lists above: makes room for `count` items in all. */
#define PATCHER_RESERVE(patcher, list, count, err)                                                 \
    MEMORY_RESERVE((patcher)->budget, (list).items, (list).capacity, count, err)

#define patch_damaged(patcher, err, problem)                                                       \
    parquet_damaged((patcher)->edit->file, err, "in column `%s`, %s",                              \
                    (patcher)->edit->field->name, problem)

static inline bool page_is_touched(const PatchedPage *page) {
    return page->deleted.count || page->patched.count;
}

/* May read and write up to 32 bytes too many. Returns the end. */
static inline uint8_t *copy_padded(uint8_t *out, const void *from, size_t size) {
    if (size <= 32)
        memcpy(out, from, 32);
    else
        memcpy(out, from, size);
    return out + size;
}

/* ---- patch_rows.c ---- */

/* Checks that `bytes` start with `count` values, and points `values` at them. */
Status plain_values_index(Patcher *patcher, PlainValues *values, Slice bytes, uint32_t count,
                          Error *err);
/* Adds the slots of the page's patches to `slots`; fresh_encode then makes `fresh` of them all. */
Status fresh_select(Patcher *patcher, PatchedPage *page, Error *err);
Status fresh_encode(Patcher *patcher, Error *err);

/* Decompresses the page into `data`, lists its `changes`, adds its new levels to `levels` and
 * counts its rows. A page whose rows or levels change is marked. */
Status page_find_changes(Patcher *patcher, PatchedPage *page, uint32_t *old_value_count,
                         Error *err);

/* Whether the bounds could tell of this value, and so may not outlive it. */
bool bounds_reveal(const ValueStatistics *statistics, ValueFormat format, Slice plain);
/* Whether updating the page's bounds change by change is possible, and beats looking again. */
bool page_bounds_can_be_updated(const Patcher *patcher, const PatchedPage *page);
void page_bounds_add_fresh(const Patcher *patcher, PatchedPage *page);

/* ---- patch_bytes.c ---- */

/* Moves `data` to the page. */
Status page_seek(Patcher *patcher, const PatchedPage *page, Error *err);
Status source_decompress(Patcher *patcher, PageSource *source, Error *err);

/* Adds to `edits`, which has room. */
static inline void edits_add(Patcher *patcher, size_t start, size_t removed, Slice inserted) {
    patcher->edits.items[patcher->edits.count++] =
        (ByteEdit){(uint32_t)start, (uint32_t)removed, inserted};
}

/* Makes `edited` of `old` and `edits`. */
Status edits_apply(Patcher *patcher, Slice old, Error *err);
/* Adds the source's page, with `edits` applied, to `compressed`, and tells its size before
 * compression. `is_applied` says that `edited` is ready. */
Status edits_compress(Patcher *patcher, PageSource *source, bool is_applied, size_t *size,
                      Error *err);

/* Starts a changed page: its levels go into `prefix` if they are compressed with its values, and
 * into `compressed` if not. */
Status page_start(Patcher *patcher, const PatchedPage *page, Error *err);
/* Adds the page in `compressed` to the chunk. `size` is what went into the codec. */
Status page_finish(Patcher *patcher, const PatchedPage *page, size_t size, Error *err);
/* The same for a page whose values have been appended to `prefix`. */
Status page_compress(Patcher *patcher, const PatchedPage *page, Error *err);
/* Adds the reader's page as it is. `page` is NULL for the dictionary. */
Status page_copy(Patcher *patcher, PageSource *source, const PatchedPage *page, Error *err);

/* ---- patch_plain.c, patch_dictionary.c and patch_look_up.c ---- */

Status plain_page_write(Patcher *patcher, PatchedPage *page, Error *err);

/* Edits the dictionary, which `dictionary` is at, and the indices of all its pages. */
Status dictionary_patch(Patcher *patcher, Error *err);
Status index_page_write(Patcher *patcher, const PatchedPage *page, Error *err);
/* Fills `fresh_indices` and `additions`. */
Status dictionary_look_up(Patcher *patcher, Error *err);
