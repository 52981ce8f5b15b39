/* Edits a snappy block without searching for matches. An element that no edit touches is kept: a
 * copy only needs its offset corrected by what was removed and inserted between it and its source.
 * An element under an edit is cut around it, and whatever a copy took from edited bytes becomes a
 * literal. Segments that neither hold an edit nor copy across one are kept as bytes. */
#include "formats/codec/snappy_vector.h"

typedef struct Splicer {
    SnappyCursor cursor;
    const uint8_t *plain;
    const int32_t *map;
    const ByteEdit *edit, *edits_end; /* the first edit that is not yet written */
    uint32_t edit_start;              /* its start, or UINT32_MAX */
    uint32_t kept_from;               /* where the last written edit's removed bytes end */
    int32_t shift;                    /* how far the bytes after that edit have moved */
    uint8_t *out;
    const SnappyVector *vector;
    SnappyMover *mover;
} Splicer;

static int32_t edit_growth(const ByteEdit *edit) {
    return (int32_t)edit->inserted.size - (int32_t)edit->removed;
}

static size_t granules_before(size_t position) {
    return (position + GRANULE_BYTES - 1) >> GRANULE_BITS;
}

VECTORISED static void map_fill(const ByteEdit *edits, size_t edit_count, uint32_t size,
                                int32_t *map) {
    int32_t granule = 0, shift = 0;
    for (size_t i = 0;; i++) {
        int32_t start = (int32_t)(i < edit_count ? edits[i].start : size);
        int32_t end = (int32_t)granules_before(start + (i < edit_count ? edits[i].removed : 0));
        for (; granule < end; granule++) {
            int32_t clean = start - granule * GRANULE_BYTES;
            clean = MIN(clean, CLEAN_MAX);
            map[granule] = shift * (1 << CLEAN_BITS) + MAX(clean, 0);
        }
        if (i == edit_count)
            return;
        shift += edit_growth(&edits[i]);
    }
}

static void write_edit(Splicer *splicer) {
    const ByteEdit *edit = splicer->edit++;
    if (edit->inserted.size)
        splicer->out = snappy_put_literal(splicer->out, (const uint8_t *)edit->inserted.data,
                                          (uint32_t)edit->inserted.size);
    splicer->kept_from = edit->start + edit->removed;
    splicer->shift += edit_growth(edit);
    splicer->edit_start = splicer->edit < splicer->edits_end ? splicer->edit->start : UINT32_MAX;
}

/* Writes old bytes that are kept, and that were a copy of those `offset` before them. */
static void write_copy(Splicer *splicer, uint32_t position, uint32_t end, uint32_t offset) {
    uint32_t written = position;
    while (position + MATCH_BYTES <= end) {
        uint32_t source = position - offset, skipped = source & (GRANULE_BYTES - 1);
        int32_t entry = splicer->map[source >> GRANULE_BITS];
        int32_t length = MIN((entry & CLEAN_MAX) - (int32_t)skipped, (int32_t)(end - position));
        uint32_t new_offset = offset + splicer->shift - (entry >> CLEAN_BITS);
        if (length < MATCH_BYTES || new_offset > COPY_2_OFFSET) {
            position += GRANULE_BYTES - skipped;
            continue;
        }
        if (written < position)
            splicer->out =
                snappy_put_literal(splicer->out, splicer->plain + written, position - written);
        splicer->out = snappy_put_copy(splicer->out, new_offset, length);
        written = position += length;
    }
    if (written < end)
        splicer->out = snappy_put_literal(splicer->out, splicer->plain + written, end - written);
}

static void splice_element(Splicer *splicer) {
    SnappyElement element = snappy_element(splicer->cursor.in);
    uint32_t position = splicer->cursor.position, end = position + (uint32_t)element.length;
    splicer->cursor.in += element.header_bytes + (element.is_literal ? element.length : 0);
    splicer->cursor.position = end;
    for (;; write_edit(splicer)) {
        uint32_t from = MAX(position, splicer->kept_from), to = MIN(end, splicer->edit_start);
        if (from < to && element.is_literal)
            splicer->out = snappy_put_literal(splicer->out, splicer->plain + from, to - from);
        else if (from < to)
            write_copy(splicer, from, to, element.offset);
        if (splicer->edit_start >= end)
            return;
    }
}

static void splice_segment(Splicer *splicer, uint32_t end) {
    SnappyCursor *cursor = &splicer->cursor;
    while (cursor->position < end) {
        if (splicer->vector && cursor->position >= splicer->kept_from) {
            const uint8_t *before = cursor->in;
            splicer->vector->move(cursor, splicer->mover, MIN(end, splicer->edit_start),
                                  splicer->shift, splicer->out);
            splicer->out += cursor->in - before;
            if (cursor->position == end)
                return;
        }
        splice_element(splicer);
    }
}

static void splice_segments(Splicer *splicer, const SnappySplice *splice) {
    SnappyCursor *cursor = &splicer->cursor;
    for (const SnappySegment *segment = splice->segments; cursor->position < splice->plain.size;
         segment++) {
        if (splicer->kept_from > segment->reach || splicer->edit_start < segment->output_end) {
            splice_segment(splicer, segment->output_end);
            continue;
        }
        size_t size = (const uint8_t *)splice->compressed.data + segment->input_end - cursor->in;
        memcpy(splicer->out, cursor->in, size);
        splicer->out += size;
        cursor->in += size;
        cursor->position = segment->output_end;
    }
    while (splicer->edit < splicer->edits_end)
        write_edit(splicer);
}

Status snappy_splice(const SnappySplice *splice, Bytes *scratch, Bytes *out, Error *err) {
    size_t size = splice->plain.size;
    for (size_t i = 0; i < splice->edit_count; i++)
        size += edit_growth(&splice->edits[i]);
    scratch->size = 0;
    TRY(bytes_reserve(scratch, (granules_before(splice->plain.size) + 1) * sizeof(int32_t), err));
    /* At worst, every byte becomes a literal of its own. */
    TRY(bytes_reserve(out, splice->compressed.size + 2 * size + SNAPPY_VECTOR_SLACK, err));
    map_fill(splice->edits, splice->edit_count, (uint32_t)splice->plain.size,
             (int32_t *)scratch->data);

    const uint8_t *in = (const uint8_t *)splice->compressed.data;
    SnappyMover mover;
    mover.map = (const int32_t *)scratch->data;
    mover.ahead.next = mover.ahead.count = 0;
    Splicer splicer = {
        .cursor = {in, in + splice->compressed.size, 0},
        .plain = (const uint8_t *)splice->plain.data,
        .map = mover.map,
        .edit = splice->edits,
        .edits_end = splice->edits + splice->edit_count,
        .edit_start = splice->edit_count ? splice->edits[0].start : UINT32_MAX,
        .out = snappy_put_size(out->data + out->size, (uint32_t)size),
        .vector = snappy_vector(splice->loops),
        .mover = &mover,
    };
    while (*splicer.cursor.in++ & 0x80)
        continue;
    splice_segments(&splicer, splice);
    out->size = splicer.out - out->data;
    return STATUS_OK;
}
