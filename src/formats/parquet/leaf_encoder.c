/* Rows are taken in steps of a few kilobytes, and a page ends between steps.
 *
 * A chunk's first values are gathered as PLAIN, and then numbered in a dictionary all at once: many
 * small dictionaries that grew side by side would miss the cache. If those values hardly repeat, or
 * the first page would be no smaller for it, the chunk has no dictionary at all. If it outgrows its
 * limits later, the pages from there on are PLAIN. */
#include "formats/parquet/leaf_encoder.h"

#include "column/compare.h"
#include "formats/parquet/rle_encode.h"

enum {
    STEP_ROWS = 1024,
    STEP_BYTES = 16 << 10,
    /* With its last step, a page fills two snappy blocks: cheap to read or patch for one row. */
    PAGE_BYTES = (128 << 10) - STEP_BYTES - (2 << 10),
    SAMPLE_VALUES = 4096,
    SAMPLE_BYTES = 64 << 10,
    CHUNKS_PER_PLAIN_SAMPLE = 16,
    DICTIONARY_BYTES = 1 << 20,
    RECENT_VIEWS = 256,
    /* Beyond this, indices are nearly as wide as compressed PLAIN numbers, and slow to find. */
    WORTHWHILE_ENTRIES = 1 << 15,
};

static const uint32_t UNTRANSLATED = UINT32_MAX;

LeafScratch leaf_scratch_init(Budget *budget) {
    Bytes empty = {.budget = budget};
    return (LeafScratch){.shredded = {.budget = budget},
                         .plain = empty,
                         .page = empty,
                         .compressed = empty,
                         .used = empty,
                         .translation = empty,
                         .new_slots = empty,
                         .new_indices = empty};
}

void leaf_scratch_release(LeafScratch *scratch) {
    shredded_release(&scratch->shredded);
    bytes_release(&scratch->plain);
    bytes_release(&scratch->page);
    bytes_release(&scratch->compressed);
    bytes_release(&scratch->used);
    bytes_release(&scratch->translation);
    bytes_release(&scratch->new_slots);
    bytes_release(&scratch->new_indices);
    codec_state_release(&scratch->codecs);
}

static bool is_boolean(const LeafEncoder *encoder) {
    return encoder->leaf->type->kind == TYPE_BOOLEAN;
}

LeafEncoder leaf_encoder_init(Budget *budget, const StoredLeaf *leaf, LeafHistory *history,
                              Codec codec, uint32_t page_rows) {
    Bytes empty = {.budget = budget};
    LeafEncoder encoder = {.leaf = leaf,
                           .history = history,
                           .page_row_limit = page_rows,
                           .step_rows = STEP_ROWS,
                           .chunk = chunk_init(budget, leaf->format, codec),
                           .dictionary = {.width = leaf->format.width, .plain = empty},
                           .repetitions = empty,
                           .definitions = empty,
                           .values = empty};
    encoder.mode = is_boolean(&encoder) ? LEAF_PLAIN : LEAF_GATHERING;
    encoder.chunk.null_containers = 0;
    return encoder;
}

static void release_buffers(LeafEncoder *encoder) {
    dictionary_builder_release(&encoder->dictionary);
    bytes_release(&encoder->repetitions);
    bytes_release(&encoder->definitions);
    bytes_release(&encoder->values);
}

void leaf_encoder_release(LeafEncoder *encoder) {
    release_buffers(encoder);
    chunk_release(&encoder->chunk);
}

size_t leaf_encoder_size_bytes(const LeafEncoder *encoder) {
    return sizeof *encoder + encoder->chunk.data_bytes + encoder->chunk.dictionary.size +
           encoder->chunk.page_capacity * sizeof(ChunkPage) +
           dictionary_builder_size_bytes(&encoder->dictionary) + encoder->repetitions.capacity +
           encoder->definitions.capacity + encoder->values.capacity;
}

static uint32_t *words_of(const Bytes *bytes) {
    return (uint32_t *)bytes->data;
}

/* ---- Pages ---- */

/* Only for a chunk with no page yet. */
static Status drop_dictionary(LeafEncoder *encoder, Error *err) {
    SCOPED(bytes_release) Bytes indices = encoder->values;
    encoder->values = (Bytes){.budget = indices.budget};
    TRY(dictionary_builder_expand(&encoder->dictionary, words_of(&indices), encoder->value_count,
                                  &encoder->values, err));
    dictionary_builder_release(&encoder->dictionary);
    encoder->mode = LEAF_PLAIN;
    return STATUS_OK;
}

static Status add_index_statistics(const LeafEncoder *encoder, LeafScratch *scratch,
                                   ValueStatistics *statistics, Error *err) {
    const DictionaryBuilder *dictionary = &encoder->dictionary;
    TRY(bytes_reserve(&scratch->used, dictionary->count, err));
    uint8_t *used = memset(scratch->used.data, 0, dictionary->count);
    const uint32_t *indices = words_of(&encoder->values);
    for (size_t i = 0, count = encoder->value_count; i < count; i++)
        used[indices[i]] = 1;
    statistics_add_plain(statistics, encoder->leaf->format, dictionary->plain.data,
                         dictionary->count, used);
    return STATUS_OK;
}

static Status encode_values(const LeafEncoder *encoder, LeafScratch *scratch,
                            ValueStatistics *statistics, Error *err) {
    const Bytes *values = &encoder->values;
    size_t count = encoder->value_count;
    if (encoder->mode != LEAF_PLAIN) {
        TRY(add_index_statistics(encoder, scratch, statistics, err));
        return rle_encode_indices(words_of(values), count, encoder->dictionary.count,
                                  &scratch->page, err);
    }
    statistics_add_plain(statistics, encoder->leaf->format, values->data, count, NULL);
    return is_boolean(encoder) ? rle_pack_booleans(values->data, count, &scratch->page, err)
                               : bytes_append_slice(&scratch->page, bytes_slice(values), err);
}

/* What snappy has learnt of the numbers serves the leaf's other chunks too. */
static Status add_page(LeafEncoder *encoder, LeafScratch *scratch, PageHeader header, Slice body,
                       size_t level_bytes, const ValueStatistics *statistics, Error *err) {
    EncodedChunk *chunk = &encoder->chunk;
    TRY(chunk_check_page_size(body.size, err));
    header.uncompressed_bytes = (int32_t)body.size;
    scratch->compressed.size = 0;
    chunk->words = encoder->history->words;
    TRY(chunk_compress(chunk, &scratch->codecs, &header, body, level_bytes, &scratch->compressed,
                       err));
    encoder->history->words = chunk->words;
    return chunk_add_page(chunk, header, bytes_slice(&scratch->compressed), encoder->row_count,
                          statistics, err);
}

static Status write_page(LeafEncoder *encoder, LeafScratch *scratch, Error *err) {
    if (encoder->row_count == 0)
        return STATUS_OK;
    if (encoder->level_count > INT32_MAX)
        return error_set(err, ERR_LIMIT_EXCEEDED,
                         "a row has %zu elements, more than a Parquet page holds",
                         encoder->level_count);
    const StoredLeaf *leaf = encoder->leaf;
    ValueStatistics statistics = {.null_count =
                                      (int64_t)(encoder->level_count - encoder->value_count)};
    scratch->page.size = 0;
    TRY(rle_encode_levels(encoder->repetitions.data, encoder->level_count, leaf->max_repetition,
                          &scratch->page, err));
    TRY(rle_encode_levels(encoder->definitions.size ? encoder->definitions.data : NULL,
                          encoder->level_count, leaf->max_definition, &scratch->page, err));
    size_t level_bytes = scratch->page.size;
    TRY(encode_values(encoder, scratch, &statistics, err));
    PageHeader header = {.type = PAGE_DATA,
                         .encoding =
                             encoder->mode == LEAF_PLAIN ? ENCODING_PLAIN : ENCODING_RLE_DICTIONARY,
                         .value_count = (int32_t)encoder->level_count};
    TRY(add_page(encoder, scratch, header, bytes_slice(&scratch->page), level_bytes, &statistics,
                 err));
    chunk_seal_page(&encoder->chunk);
    encoder->row_count = 0;
    encoder->level_count = encoder->value_count = 0;
    encoder->repetitions.size = encoder->definitions.size = encoder->values.size = 0;
    return STATUS_OK;
}

static size_t plain_size_of_page(const LeafEncoder *encoder) {
    return dictionary_builder_expanded_size(&encoder->dictionary, words_of(&encoder->values),
                                            encoder->value_count);
}

/* Whether the open page, the chunk's first, is smaller with its dictionary than PLAIN. */
static bool dictionary_pays(const LeafEncoder *encoder) {
    enum { DICTIONARY_HEADER_BYTES = 24 };
    const DictionaryBuilder *dictionary = &encoder->dictionary;
    size_t index_bytes = encoder->value_count * rle_bit_width(dictionary->count) / 8;
    size_t plain_bytes = plain_size_of_page(encoder);
    return dictionary->plain.size + index_bytes + DICTIONARY_HEADER_BYTES < plain_bytes;
}

static Status end_dictionary(LeafEncoder *encoder, LeafScratch *scratch, Error *err) {
    if (encoder->chunk.page_count == 0 && !dictionary_pays(encoder))
        return drop_dictionary(encoder, err);
    TRY(write_page(encoder, scratch, err));
    PageHeader header = {.type = PAGE_DICTIONARY,
                         .encoding = ENCODING_PLAIN,
                         .value_count = (int32_t)encoder->dictionary.count};
    TRY(bytes_reserve(&encoder->dictionary.plain, 0, err));
    TRY(add_page(encoder, scratch, header, bytes_slice(&encoder->dictionary.plain), 0, NULL, err));
    dictionary_builder_release(&encoder->dictionary);
    encoder->mode = LEAF_PLAIN;
    return STATUS_OK;
}

static bool dictionary_is_compact(const LeafEncoder *encoder) {
    return encoder->dictionary.plain.size < plain_size_of_page(encoder) / 8;
}

/* Among n draws from d equally likely values, about n^2 / 2d repeat an earlier one. Runs count as
 * one draw: sorted keys repeat without ever coming back, and compress well as PLAIN. */
static bool sample_favours_dictionary(const LeafEncoder *encoder) {
    const DictionaryBuilder *dictionary = &encoder->dictionary;
    const uint32_t *indices = words_of(&encoder->values);
    if (dictionary->count == 0 || dictionary_is_compact(encoder))
        return true;
    uint64_t draws = 1;
    for (size_t i = 1; i < encoder->value_count; i++)
        draws += indices[i] != indices[i - 1];
    uint64_t affordable = (uint64_t)DICTIONARY_BYTES * dictionary->count / dictionary->plain.size;
    return draws * draws <= 2 * (draws - dictionary->count) * MIN(affordable, WORTHWHILE_ENTRIES);
}

static bool page_is_full(const LeafEncoder *encoder) {
    return encoder->row_count >= encoder->page_row_limit || encoder->values.size >= PAGE_BYTES ||
           encoder->level_count >= PAGE_BYTES;
}

/* `bytes` are those of its values, or of the distinct ones. */
static bool sample_is_complete(const LeafEncoder *encoder, size_t bytes) {
    size_t sample_values = encoder->history->samples_one_step ? STEP_ROWS : SAMPLE_VALUES;
    return page_is_full(encoder) || encoder->value_count >= sample_values || bytes >= SAMPLE_BYTES;
}

/* Judges the sample, if it is complete. */
static bool sample_rejects_dictionary(LeafEncoder *encoder) {
    if (encoder->mode != LEAF_SAMPLING ||
        !sample_is_complete(encoder, encoder->dictionary.plain.size))
        return false;
    encoder->mode = LEAF_DICTIONARY;
    if (sample_favours_dictionary(encoder))
        return false;
    encoder->history->plain_chunks = CHUNKS_PER_PLAIN_SAMPLE - 1;
    return true;
}

static bool short_chunk_rejects_dictionary(LeafEncoder *encoder) {
    if (dictionary_pays(encoder))
        return false;
    /* Had many values repeated, the next chunk's might well pay. */
    if (encoder->value_count >= STEP_ROWS / 8 &&
        encoder->dictionary.count > encoder->value_count / 8 * 7) {
        encoder->history->short_chunk_values = encoder->value_count + encoder->value_count / 4;
        encoder->history->short_plain_chunks = CHUNKS_PER_PLAIN_SAMPLE - 1;
    }
    return true;
}

/* Numbers the gathered values, but goes back to them if the judge says so. */
static Status end_gathering(LeafEncoder *encoder, bool (*rejects)(LeafEncoder *), Error *err) {
    size_t count = encoder->value_count;
    encoder->mode = count > DICTIONARY_MAX_ENTRIES ? LEAF_PLAIN : LEAF_SAMPLING;
    if (encoder->mode == LEAF_PLAIN)
        return STATUS_OK;
    SCOPED(bytes_release) Bytes other = encoder->values;
    encoder->values = (Bytes){.budget = other.budget};
    TRY(bytes_reserve(&encoder->values, count * sizeof(uint32_t), err));
    encoder->values.size = count * sizeof(uint32_t);
    TRY(dictionary_builder_insert(&encoder->dictionary, other.data, count,
                                  words_of(&encoder->values), err));
    if (rejects(encoder)) {
        bytes_release(&encoder->values);
        encoder->values = other;
        other.data = NULL;
        dictionary_builder_release(&encoder->dictionary);
        encoder->mode = LEAF_PLAIN;
    }
    return STATUS_OK;
}

static Status end_step(LeafEncoder *encoder, LeafScratch *scratch, Error *err) {
    if (encoder->mode == LEAF_GATHERING && sample_is_complete(encoder, encoder->values.size))
        TRY(end_gathering(encoder, sample_rejects_dictionary, err));
    else if (sample_rejects_dictionary(encoder))
        TRY(drop_dictionary(encoder, err));
    if (encoder->dictionary.plain.size > DICTIONARY_BYTES)
        TRY(end_dictionary(encoder, scratch, err));
    return page_is_full(encoder) ? write_page(encoder, scratch, err) : STATUS_OK;
}

/* ---- Values ---- */

static Status insert_values(LeafEncoder *encoder, const uint32_t *slots, size_t count,
                            uint32_t *indices, LeafScratch *scratch, Error *err) {
    scratch->plain.size = 0;
    TRY(plain_encode(encoder->leaf->format, scratch->shredded.leaf, slots, count, &scratch->plain,
                     err));
    return dictionary_builder_insert(&encoder->dictionary, scratch->plain.data, count, indices,
                                     err);
}

/* Whether the chunk has so far been a few short strings. */
static bool has_few_words(const LeafEncoder *encoder, size_t count) {
    const DictionaryBuilder *dictionary = &encoder->dictionary;
    return !dictionary->width && count >= RECENT_VIEWS && dictionary->count > 0 &&
           dictionary->count <= RECENT_VIEWS / 4 &&
           dictionary->plain.size <= (size_t)dictionary->count * STRING_INLINE_BYTES;
}

/* Lists the slots whose views were not just seen, and gives each value its place in that list. */
static size_t find_new_views(const StringView *views, const uint32_t *slots, size_t count,
                             uint32_t *restrict places, uint32_t *restrict out) {
    struct {
        StringView view;
        uint32_t place;
    } recent[RECENT_VIEWS];
    memset(recent, 0xFF, sizeof recent);
    uint32_t new_count = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t *words = views[slots[i]].words;
        __auto_type seen = &recent[hash_integer(words[0] + 3 * words[1]) % RECENT_VIEWS];
        if (UNLIKELY((seen->view.words[0] ^ words[0]) | (seen->view.words[1] ^ words[1]))) {
            seen->view = views[slots[i]];
            seen->place = new_count;
            out[new_count++] = slots[i];
        }
        places[i] = seen->place;
    }
    return new_count;
}

static Status insert_words(LeafEncoder *encoder, uint32_t *indices, LeafScratch *scratch,
                           Error *err) {
    const Shredded *step = &scratch->shredded;
    size_t count = step->value_count;
    TRY(bytes_reserve(&scratch->new_slots, count * sizeof *indices, err));
    TRY(bytes_reserve(&scratch->new_indices, count * sizeof *indices, err));
    uint32_t *new_slots = words_of(&scratch->new_slots);
    uint32_t *new_indices = words_of(&scratch->new_indices);
    size_t new_count = find_new_views(step->leaf->values, step->slots, count, indices, new_slots);
    TRY(insert_values(encoder, new_slots, new_count, new_indices, scratch, err));
    for (size_t i = 0; i < count; i++)
        indices[i] = new_indices[indices[i]];
    return STATUS_OK;
}

static bool look_up(const uint32_t *translation, const uint32_t *slots, size_t count,
                    uint32_t *indices) {
    uint32_t all = 0;
    for (size_t i = 0; i < count; i++)
        all |= indices[i] = translation[slots[i]];
    return all != UNTRANSLATED;
}

/* Lists the slots that are not translated yet, once each, and returns how many there are. */
static size_t find_new_slots(uint32_t *translation, const uint32_t *slots, size_t count,
                             uint32_t *out) {
    size_t new_count = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t known = translation[slots[i]];
        out[new_count] = slots[i];
        new_count += known == UNTRANSLATED;
        translation[slots[i]] = known + (known == UNTRANSLATED);
    }
    return new_count;
}

/* The same where none of the `entries` is translated. No row waits for the one before it. */
static size_t find_first_slots(uint32_t *translation, size_t entries, const uint32_t *slots,
                               size_t count, uint32_t *out) {
    size_t new_count = 0;
    for (size_t i = 0; i < count; i++)
        translation[slots[i]] = 0;
    for (uint32_t slot = 0; slot < entries; slot++) {
        out[new_count] = slot;
        new_count += translation[slot] != UNTRANSLATED;
    }
    return new_count;
}

/* Hashes an entry of the source's dictionary only when a row first uses it. */
static Status translate_values(LeafEncoder *encoder, const Vector *source, uint32_t *indices,
                               LeafScratch *scratch, Error *err) {
    const uint32_t *slots = scratch->shredded.slots;
    size_t count = scratch->shredded.value_count;
    size_t entries = source->shape == VECTOR_CONSTANT ? 1 : source->count;
    bool is_first = source != scratch->translated;
    if (is_first) {
        TRY(bytes_reserve(&scratch->translation, entries * sizeof *indices, err));
        memset(scratch->translation.data, 0xFF, entries * sizeof *indices);
        scratch->translated = source;
    }
    uint32_t *translation = words_of(&scratch->translation);
    if (!is_first && look_up(translation, slots, count, indices))
        return STATUS_OK;
    TRY(bytes_reserve(&scratch->new_slots, (count + 1) * sizeof *slots, err));
    TRY(bytes_reserve(&scratch->new_indices, count * sizeof *indices, err));
    uint32_t *new_slots = words_of(&scratch->new_slots);
    uint32_t *new_indices = words_of(&scratch->new_indices);
    size_t new_count = is_first && entries <= count
                           ? find_first_slots(translation, entries, slots, count, new_slots)
                           : find_new_slots(translation, slots, count, new_slots);
    TRY(insert_values(encoder, new_slots, new_count, new_indices, scratch, err));
    for (size_t i = 0; i < new_count; i++)
        translation[new_slots[i]] = new_indices[i];
    look_up(translation, slots, count, indices);
    return STATUS_OK;
}

/* The vector whose slots may be translated: one that has few, beside the rows to come. */
static const Vector *translatable(const Vector *leaf, uint32_t rows) {
    if (leaf->shape == VECTOR_CONSTANT)
        return leaf;
    return leaf->dictionary && leaf->dictionary->count <= rows / 2 ? leaf->dictionary : NULL;
}

static Status add_indices(LeafEncoder *encoder, const Vector *source, LeafScratch *scratch,
                          Error *err) {
    const Shredded *step = &scratch->shredded;
    size_t size = step->value_count * sizeof(uint32_t);
    TRY(bytes_reserve(&encoder->values, size, err));
    uint32_t *indices = words_of(&encoder->values) + encoder->value_count;
    encoder->values.size += size;
    if (source)
        return translate_values(encoder, source, indices, scratch, err);
    if (has_few_words(encoder, step->value_count))
        return insert_words(encoder, indices, scratch, err);
    return insert_values(encoder, step->slots, step->value_count, indices, scratch, err);
}

static Status add_levels(LeafEncoder *encoder, const Shredded *step, Error *err) {
    if (step->repetitions)
        TRY(bytes_append(&encoder->repetitions, step->repetitions, step->level_count, err));
    Bytes *definitions = &encoder->definitions;
    if (step->definitions || definitions->size) {
        size_t implied = encoder->level_count - definitions->size;
        implied += step->definitions ? 0 : step->level_count;
        TRY(bytes_reserve(definitions, implied, err));
        memset(definitions->data + definitions->size, encoder->leaf->max_definition, implied);
        definitions->size += implied;
        if (step->definitions)
            TRY(bytes_append(definitions, step->definitions, step->level_count, err));
    }
    encoder->level_count += step->level_count;
    encoder->value_count += step->value_count;
    encoder->chunk.null_containers += step->null_containers;
    return STATUS_OK;
}

/* Adds some of the rows from `*start` to `end`, or none if the step must be tried anew. */
static Status add_step(LeafEncoder *encoder, const Vector *column, Selection selection,
                       uint32_t *start, uint32_t end, uint32_t rows_in_all, LeafScratch *scratch,
                       Error *err) {
    const StoredLeaf *leaf = encoder->leaf;
    Shredded *step = &scratch->shredded;
    uint32_t rows = MIN(end - *start, encoder->step_rows);
    rows = MIN(rows, encoder->page_row_limit - encoder->row_count);
    TRY(shred(column, leaf, selection, *start, *start + rows, step, err));
    const Vector *source =
        encoder->mode == LEAF_PLAIN ? NULL : translatable(step->leaf, rows_in_all);
    if (source && encoder->mode == LEAF_GATHERING)
        return end_gathering(encoder, sample_rejects_dictionary, err);
    size_t value_bytes =
        source ? step->value_count * sizeof(uint32_t)
               : plain_encoded_size(leaf->format, step->leaf, step->slots, step->value_count);
    size_t size = MAX(value_bytes, step->level_count);
    if (size > STEP_BYTES && rows > 1) {
        encoder->step_rows = MAX((uint32_t)((size_t)rows * (STEP_BYTES * 3 / 4) / size), 1U);
        return STATUS_OK;
    }
    if (rows == encoder->step_rows && size < STEP_BYTES / 3)
        encoder->step_rows = MIN(rows * 2, (uint32_t)STEP_ROWS);

    bool has_indices = encoder->mode == LEAF_SAMPLING || encoder->mode == LEAF_DICTIONARY;
    if (has_indices && encoder->dictionary.count + step->value_count > DICTIONARY_MAX_ENTRIES)
        return end_dictionary(encoder, scratch, err);
    if (!has_indices)
        TRY(plain_encode_sized(leaf->format, step->leaf, step->slots, step->value_count,
                               value_bytes, &encoder->values, err));
    else
        TRY(add_indices(encoder, source, scratch, err));
    TRY(add_levels(encoder, step, err));
    encoder->row_count += rows;
    *start += rows;
    return end_step(encoder, scratch, err);
}

static Status follow_history(LeafEncoder *encoder, Error *err) {
    bool is_new = encoder->mode == LEAF_GATHERING && encoder->value_count == 0;
    if ((!is_new && encoder->mode != LEAF_SAMPLING) || encoder->history->plain_chunks <= 0 ||
        dictionary_is_compact(encoder))
        return STATUS_OK;
    encoder->history->plain_chunks--;
    return drop_dictionary(encoder, err);
}

/* A chunk that gets a few rows at a time would otherwise move its page again and again. */
static Status make_room(LeafEncoder *encoder, uint32_t rows, Error *err) {
    Bytes *buffers[] = {&encoder->values, &encoder->definitions, &encoder->repetitions};
    for (size_t i = 0; encoder->row_count && i < COUNT_OF(buffers); i++) {
        Bytes *bytes = buffers[i];
        size_t expected = MIN(bytes->size * rows / encoder->row_count, (size_t)STEP_BYTES);
        if (bytes->size + expected > bytes->capacity && bytes->size < STEP_BYTES)
            TRY(bytes_reserve(bytes, MIN(expected * 4, (size_t)STEP_BYTES), err));
    }
    return STATUS_OK;
}

Status leaf_encoder_append(LeafEncoder *encoder, const GroupAppend *append, size_t column,
                           LeafScratch *scratch, Error *err) {
    scratch->translated = NULL;
    TRY(follow_history(encoder, err));
    TRY(make_room(encoder, append->row_count, err));
    dictionary_builder_warm(&encoder->dictionary, append->row_count);
    uint32_t skipped = append->skipped_rows;
    uint32_t left = append->row_count;
    for (const RowRun *run = append->runs; left; run++) {
        uint32_t start = MIN(skipped, run->rows.count);
        uint32_t end = start + MIN(left, run->rows.count - start);
        skipped -= start;
        left -= end - start;
        while (start < end)
            TRY(add_step(encoder, run->columns[column], run->rows, &start, end, append->row_count,
                         scratch, err));
    }
    return STATUS_OK;
}

Status leaf_encoder_finish(LeafEncoder *encoder, LeafScratch *scratch, Error *err) {
    LeafHistory *history = encoder->history;
    if (encoder->mode == LEAF_GATHERING && history->short_plain_chunks > 0 &&
        encoder->value_count <= history->short_chunk_values) {
        history->short_plain_chunks--;
        encoder->mode = LEAF_PLAIN;
    } else if (encoder->mode == LEAF_GATHERING) {
        TRY(end_gathering(encoder, short_chunk_rejects_dictionary, err));
    }
    if (encoder->mode != LEAF_PLAIN)
        TRY(end_dictionary(encoder, scratch, err));
    TRY(write_page(encoder, scratch, err));
    release_buffers(encoder);
    return STATUS_OK;
}
