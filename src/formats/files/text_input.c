/* Plain UTF-8 is read straight from the file. Anything else flows through up to two stages into a
 * window, which keeps the text from the last read's offset on:
 *
 *   file -> stored -> (decompress) -> encoded -> (iconv) -> window */
#include "formats/files/text_input.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdio.h>
#include <utf8proc.h>
#include <zlib.h>
#include <zstd.h>

#include "base/limits.h"
#include "formats/codec/codec.h"
#include "store/store.h"

enum { STORED_BYTES = 1 << 20, STEP_BYTES = 128 << 10, PEEK_BYTES = 4096, LONGEST_MARK = 4 };

enum { FREE_ZSTD_BYTES = 1 << 30, MOST_RECORD_GROWTH = 200 };

typedef enum Packing { PACKED_NOT, PACKED_GZIP, PACKED_ZSTD } Packing;

struct TextInput {
    InputFile *file; /* NULL for `text` */
    Slice text;
    Packing packing;
    size_t mark_bytes;
    char encoding[64]; /* empty for UTF-8 */

    z_stream gzip;
    ZSTD_DStream *zstd;
    iconv_t converter;
    Bytes stored, encoded, window;
    uint64_t file_offset, window_offset;
    size_t stored_used;
    bool is_in_frame, has_ended;
};

static Status fail_packing(const TextInput *input, const char *reason, Error *err) {
    return error_set(err, ERR_MALFORMED_FILE, "cannot decompress %s: %s", input_path(input->file),
                     reason);
}

/* A file may hold several frames, one after another. */
static Status inflate_gzip(TextInput *input, Bytes *out, Error *err) {
    z_stream *stream = &input->gzip;
    if (!input->is_in_frame &&
        (stream->state ? inflateReset(stream) : inflateInit2(stream, MAX_WBITS + 16)) != Z_OK)
        return error_set(err, ERR_OUT_OF_MEMORY, "no memory is left for gzip");
    stream->next_in = input->stored.data + input->stored_used;
    stream->avail_in = (uInt)(input->stored.size - input->stored_used);
    stream->next_out = out->data + out->size;
    stream->avail_out = STEP_BYTES;
    int result = inflate(stream, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
        return fail_packing(input, stream->msg ? stream->msg : "it is damaged", err);
    input->stored_used = input->stored.size - stream->avail_in;
    out->size += STEP_BYTES - stream->avail_out;
    input->is_in_frame = result != Z_STREAM_END;
    return STATUS_OK;
}

static Status inflate_zstd(TextInput *input, Bytes *out, Error *err) {
    if (!input->zstd)
        input->zstd = ZSTD_createDStream();
    if (!input->zstd)
        return error_set(err, ERR_OUT_OF_MEMORY, "no memory is left for zstd");
    if (!input->is_in_frame)
        ZSTD_initDStream(input->zstd);
    ZSTD_inBuffer from = {input->stored.data, input->stored.size, input->stored_used};
    ZSTD_outBuffer to = {out->data + out->size, STEP_BYTES, 0};
    size_t result = ZSTD_decompressStream(input->zstd, &to, &from);
    if (ZSTD_isError(result))
        return fail_packing(input, ZSTD_getErrorName(result), err);
    input->stored_used = from.pos;
    out->size += to.pos;
    input->is_in_frame = result != 0;
    return STATUS_OK;
}

static Status read_stored(TextInput *input, size_t most, Bytes *out, Error *err) {
    size_t size = MIN(most, input_size(input->file) - input->file_offset);
    TRY(bytes_reserve(out, size, err));
    if (size)
        TRY(input_read(input->file, input->file_offset, size, out->data + out->size, err));
    input->file_offset += size;
    out->size += size;
    return STATUS_OK;
}

/* Appends some of the file's own bytes, or finds that it has ended. */
static Status unpack(TextInput *input, Bytes *out, Error *err) {
    size_t before = out->size;
    if (input->packing == PACKED_NOT) {
        TRY(read_stored(input, STEP_BYTES, out, err));
        input->has_ended = out->size == before;
        return STATUS_OK;
    }
    if (input->stored_used == input->stored.size) {
        input->stored_used = input->stored.size = 0;
        TRY(read_stored(input, STORED_BYTES, &input->stored, err));
    }
    input->has_ended = !input->stored.size && !input->is_in_frame;
    if (input->has_ended)
        return STATUS_OK;
    TRY(bytes_reserve(out, STEP_BYTES, err));
    TRY(input->packing == PACKED_GZIP ? inflate_gzip(input, out, err)
                                      : inflate_zstd(input, out, err));
    bool is_stuck = !input->stored.size && out->size == before && input->is_in_frame;
    return is_stuck ? fail_packing(input, "it is cut short", err) : STATUS_OK;
}

static void drop_front(Bytes *bytes, size_t size) {
    bytes->size -= size;
    if (size && bytes->size)
        memmove(bytes->data, bytes->data + size, bytes->size);
}

static Status transcode(TextInput *input, Error *err) {
    Bytes *window = &input->window;
    size_t left = input->encoded.size, room = 4 * left + LONGEST_MARK;
    TRY(bytes_reserve(window, room, err));
    char *from = (char *)input->encoded.data, *to = (char *)window->data + window->size;
    bool has_stopped = left && iconv(input->converter, &from, &left, &to, &room) == (size_t)-1;
    if (has_stopped && (errno == EILSEQ || input->has_ended))
        return error_set(err, ERR_MALFORMED_FILE,
                         "%s is not %s text: it has the byte \\x%02X where that allows none",
                         input_path(input->file), input->encoding, (unsigned char)*from);
    window->size = (size_t)(to - (char *)window->data);
    drop_front(&input->encoded, input->encoded.size - left);
    return STATUS_OK;
}

/* Leaves the start of the file, a byte-order mark included, in `encoded`. */
static Status rewind_input(TextInput *input, Error *err) {
    input->file_offset = input->window_offset = input->stored_used = 0;
    input->stored.size = input->encoded.size = input->window.size = 0;
    input->is_in_frame = input->has_ended = false;
    while (input->encoded.size < LONGEST_MARK && !input->has_ended)
        TRY(unpack(input, &input->encoded, err));
    return STATUS_OK;
}

static Status start_window(TextInput *input, Error *err) {
    drop_front(&input->encoded, input->mark_bytes);
    if (!input->converter)
        return bytes_append_slice(&input->window, bytes_slice(&input->encoded), err);
    iconv(input->converter, NULL, NULL, NULL, NULL);
    return transcode(input, err);
}

static void find_encoding(TextInput *input, Slice top, const char *given) {
    static const struct {
        Slice mark;
        const char *encoding;
    } MARKS[] = {{{"\xef\xbb\xbf", 3}, NULL},
                 {{"\xff\xfe\0\0", 4}, "UTF-32LE"},
                 {{"\0\0\xfe\xff", 4}, "UTF-32BE"},
                 {{"\xff\xfe", 2}, "UTF-16LE"},
                 {{"\xfe\xff", 2}, "UTF-16BE"}};
    for (size_t i = 0; i < COUNT_OF(MARKS); i++) {
        if (!slice_starts_with(top, MARKS[i].mark))
            continue;
        input->mark_bytes = MARKS[i].mark.size;
        snprintf(input->encoding, sizeof input->encoding, "%s",
                 MARKS[i].encoding ? MARKS[i].encoding : "");
        return;
    }
    if (given && strcasecmp(given, "UTF-8") != 0 && strcasecmp(given, "UTF8") != 0)
        snprintf(input->encoding, sizeof input->encoding, "%s", given);
}

static Status open_converter(TextInput *input, Error *err) {
    iconv_t converter = iconv_open("UTF-8", input->encoding);
    if ((intptr_t)converter == -1)
        return error_set(err, ERR_INVALID_PARAMETER_VALUE__CHARSET, "there is no encoding '%s'",
                         input->encoding);
    input->converter = converter;
    return STATUS_OK;
}

static Status find_packing(TextInput *input, Slice top, Error *err) {
    if (slice_starts_with(top, SLICE("\x1f\x8b")))
        input->packing = PACKED_GZIP;
    else if (slice_starts_with(top, SLICE("\x28\xb5\x2f\xfd")))
        input->packing = PACKED_ZSTD;
    static const char *const OTHERS[] = {".bz2", ".xz", ".lz4", ".snappy", ".deflate"};
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
        if (slice_ends_with(slice_of(input_path(input->file)), slice_of(OTHERS[i])))
            return error_set(err, ERR_UNSUPPORTED_FILE_FORMAT,
                             "%s is compressed, but not with gzip or zstd. Decompress it first",
                             input_path(input->file));
    return STATUS_OK;
}

Status text_input_open(Budget *budget, const char *path, const char *encoding, TextInput **out,
                       Error *err) {
    SCOPED(text_input_close) TextInput *input = NULL;
    TRY(MEMORY_NEW(budget, input, err));
    input->stored.budget = input->encoded.budget = input->window.budget = budget;
    TRY(input_open(budget, path, &input->file, err));
    TRY(read_stored(input, LONGEST_MARK, &input->encoded, err));
    TRY(find_packing(input, bytes_slice(&input->encoded), err));
    if (input->packing != PACKED_NOT)
        TRY(rewind_input(input, err));
    find_encoding(input, bytes_slice(&input->encoded), encoding);
    if (input->encoding[0])
        TRY(open_converter(input, err));
    TRY(start_window(input, err));
    *out = TAKE(input);
    return STATUS_OK;
}

Status text_input_of(Budget *budget, Slice text, TextInput **out, Error *err) {
    TRY(MEMORY_NEW(budget, *out, err));
    **out = (TextInput){.text = text, .window.budget = budget};
    return STATUS_OK;
}

void text_input_close(TextInput **input) {
    TextInput *self = *input;
    if (!self)
        return;
    input_close(&self->file);
    if (self->gzip.state)
        inflateEnd(&self->gzip);
    ZSTD_freeDStream(self->zstd);
    if (self->converter)
        iconv_close(self->converter);
    bytes_release(&self->stored);
    bytes_release(&self->encoded);
    bytes_release(&self->window);
    memory_free(input);
}

const char *text_input_path(const TextInput *input) {
    return input->file ? input_path(input->file) : "the text";
}

uint64_t text_input_size(const TextInput *input) {
    if (!input->file)
        return input->text.size;
    bool is_plain = input->packing == PACKED_NOT && !input->encoding[0];
    return is_plain ? input_size(input->file) - input->mark_bytes : UINT64_MAX;
}

size_t text_input_longest_record(const TextInput *input) {
    if (input->packing == PACKED_NOT)
        return LIMIT_VALUE_BYTES;
    uint64_t grown = MAX(input_size(input->file) * MOST_RECORD_GROWTH, (uint64_t)CODEC_FREE_BYTES);
    return MIN(grown, (uint64_t)LIMIT_VALUE_BYTES);
}

static Status check_growth(const TextInput *input, Error *err) {
    if (input->packing != PACKED_ZSTD || input->window_offset <= FREE_ZSTD_BYTES ||
        !codec_is_bomb(input_size(input->file), input->window_offset))
        return STATUS_OK;
    return error_set(err, ERR_LIMIT_EXCEEDED,
                     "%s grows to over %d times its size. To read it, decompress it first",
                     input_path(input->file), CODEC_MOST_GROWTH);
}

static Status fill_window(TextInput *input, uint64_t offset, size_t size, Error *err) {
    if (offset < input->window_offset) {
        TRY(rewind_input(input, err));
        TRY(start_window(input, err));
    }
    for (;;) {
        size_t passed = MIN(offset - input->window_offset, input->window.size);
        drop_front(&input->window, passed);
        input->window_offset += passed;
        TRY(check_growth(input, err));
        if (input->has_ended || input->window.size >= size)
            return STATUS_OK;
        TRY(unpack(input, input->converter ? &input->encoded : &input->window, err));
        if (input->converter)
            TRY(transcode(input, err));
    }
}

Status text_input_read(TextInput *input, uint64_t offset, size_t size, void *out, size_t *got,
                       Error *err) {
    uint64_t end = text_input_size(input);
    if (end != UINT64_MAX) {
        *got = offset < end ? MIN(size, end - offset) : 0;
        if (*got && !input->file)
            memcpy(out, input->text.data + offset, *got);
        return *got && input->file
                   ? input_read(input->file, offset + input->mark_bytes, *got, out, err)
                   : STATUS_OK;
    }
    TRY(fill_window(input, offset, size, err));
    *got = MIN(size, input->window.size);
    if (*got)
        memcpy(out, input->window.data, *got);
    return STATUS_OK;
}

Status text_input_next_line(TextInput *input, uint64_t offset, uint64_t *out, Error *err) {
    char text[PEEK_BYTES];
    bool after_return = false;
    *out = offset;
    for (size_t size = sizeof text; size == sizeof text;) {
        TRY(text_input_read(input, *out, sizeof text, text, &size, err));
        for (size_t i = 0; i < size; i++, ++*out) {
            if (text[i] == '\n' || after_return) {
                *out += text[i] == '\n';
                return STATUS_OK;
            }
            after_return = text[i] == '\r';
        }
    }
    return STATUS_OK;
}

Status text_input_locate(TextInput *input, uint64_t offset, Error *err) {
    SCOPED(memory_free) char *text = NULL; /* after the last byte of the read before */
    TRY(MEMORY_ZEROED(input->window.budget, text, 1 + STORED_BYTES, err));
    uint64_t line = 1;
    size_t size = 1;
    for (uint64_t at = 0; at < offset && size; at += size) {
        TRY(text_input_read(input, at, MIN(offset - at, STORED_BYTES), text + 1, &size, err));
        uint32_t found = 0;
        for (size_t i = 1; i <= size; i++)
            found += (text[i] == '\r') | ((text[i] == '\n') & (text[i - 1] != '\r'));
        line += found;
        text[0] = text[size];
    }
    return error_prefix(err, "%s, line %" PRIu64, text_input_path(input), line);
}

Slice text_excerpt(Slice text) {
    size_t size = 0;
    while (size < MIN(text.size, 120) && text.data[size] != '\n' && text.data[size] != '\r')
        size++;
    while (size && size < text.size && (text.data[size] & 0xc0) == 0x80)
        size--;
    return (Slice){text.data, size};
}

Status text_repair(Slice text, Bytes *out, Error *err) {
    while (text.size) {
        utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)text.data,
                                                 (utf8proc_ssize_t)text.size, &(int32_t){0});
        TRY(bytes_append_slice(
            out, size > 0 ? (Slice){text.data, (size_t)size} : SLICE("\xef\xbf\xbd"), err));
        text = slice_from(text, size > 0 ? (size_t)size : 1);
    }
    return STATUS_OK;
}

void text_input_expect(TextInput *input, ByteRanges ranges) {
    if (input->file)
        input_expect(input->file, ranges);
}
