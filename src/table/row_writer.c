/* Text goes in rounds. The rows at hand are cut into pieces whose text fits the cache, which all
 * threads print, encode and compress. A thread that ends a piece writes those whose turn has come,
 * so the disk works all the while and a few buffers serve for all. Each piece is a gzip member or a
 * zstd frame of its own, which readers join. */
#include "table/row_writer.h"

#include <iconv.h>

#include "base/mutex.h"
#include "column/window.h"
#include "exec/relay.h"
#include "table/wide_copy.h"

enum {
    PIECE_BYTES = 256 << 10,
    LEAST_PIECE_BYTES = 32 << 10, /* to which they shrink, so that all threads have several */
    PIECES_PER_THREAD = 8,
    MOST_PIECES_PER_THREAD = 64,
    ROUND_SHARE = 32, /* a round's text aims at this fraction of the memory limit */
    GUESSED_VALUE_BYTES = 16,
    MOST_BYTES_PER_CHARACTER = 4,
};

/* Among the selected rows of a window. */
typedef struct Place {
    size_t batch;
    uint32_t row;
} Place;

typedef struct Piece {
    Place start;
    size_t row_count;
    size_t printed_bytes;
    Bytes text;
    bool is_printed;
} Piece;

typedef struct Worker {
    Bytes spare;
    CodecState codec;
} Worker;

struct RowWriter {
    const Runtime *runtime;
    const RowFormat *format;
    RowDestination destination;
    ParquetWriter *parquet;

    BatchWindow held;
    size_t row_bytes; /* of the last round's text; 0 before the first */
    bool is_ending;
    Worker *workers;
    Piece *pieces;
    size_t piece_count, piece_capacity;

    pthread_mutex_t lock;
    size_t written_count; /* of the pieces */
    bool is_writing;
    Bytes *free_texts;
    size_t free_count;
};

Status row_writer_create(const Runtime *runtime, const RowFormat *format,
                         RowDestination destination, RowWriter **out, Error *err) {
    Budget *budget = runtime->budget;
    size_t threads = runtime_threads(runtime);
    SCOPED(row_writer_destroy) RowWriter *writer = NULL;
    TRY(MEMORY_NEW(budget, writer, err));
    *writer = (RowWriter){runtime, format, destination, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (format->print) {
        writer->piece_capacity = threads * MOST_PIECES_PER_THREAD;
        TRY(MEMORY_ZEROED(budget, writer->workers, threads, err));
        TRY(MEMORY_ARRAY(budget, writer->pieces, writer->piece_capacity, err));
        TRY(MEMORY_ARRAY(budget, writer->free_texts, writer->piece_capacity, err));
    } else {
        TRY(parquet_writer_create(runtime, destination.file, format->schema, &format->parquet,
                                  &writer->parquet, err));
    }
    *out = TAKE(writer);
    return STATUS_OK;
}

void row_writer_destroy(RowWriter **writer) {
    RowWriter *ended = TAKE(*writer);
    if (!ended)
        return;
    for (size_t i = 0; ended->workers && i < runtime_threads(ended->runtime); i++) {
        bytes_release(&ended->workers[i].spare);
        codec_state_release(&ended->workers[i].codec);
    }
    for (size_t i = 0; i < ended->piece_count; i++)
        bytes_release(&ended->pieces[i].text);
    for (size_t i = 0; i < ended->free_count; i++)
        bytes_release(&ended->free_texts[i]);
    memory_free(&ended->workers);
    memory_free(&ended->pieces);
    memory_free(&ended->free_texts);
    batch_window_release(&ended->held);
    parquet_writer_destroy(&ended->parquet);
    memory_free(&ended);
}

/* ---- One piece ---- */

static Status encode(const char *encoding, Slice text, Bytes *out, Error *err) {
    size_t left = text.size, room = text.size * MOST_BYTES_PER_CHARACTER;
    TRY(bytes_reserve(out, room, err));
    iconv_t converter = iconv_open(encoding, "UTF-8");
    if ((intptr_t)converter == -1)
        return error_set(err, ERR_INVALID_OPTIONS, "there is no encoding '%s'", encoding);
    char *from = (char *)text.data, *to = (char *)out->data;
    bool is_whole = iconv(converter, &from, &left, &to, &room) != (size_t)-1 &&
                    iconv(converter, NULL, NULL, &to, &room) != (size_t)-1;
    iconv_close(converter);
    out->size = (size_t)(to - (char *)out->data);
    if (is_whole)
        return STATUS_OK;
    return error_set(err, ERR_MALFORMED_CHARACTER_CODING,
                     "the encoding %s lacks the character at the start of '%.*s'", encoding,
                     (int)MIN(left, (size_t)20), from);
}

static void take_spare(Piece *piece, Worker *worker) {
    Bytes emptied = piece->text;
    emptied.size = 0;
    piece->text = worker->spare;
    worker->spare = emptied;
}

/* Moves past up to `most` rows of one batch, and says how many. */
static uint32_t advance(const BatchWindow *window, Place *place, size_t most) {
    uint32_t left = window->items[place->batch].selection.count - place->row;
    uint32_t count = (uint32_t)MIN(left, most);
    *place =
        count < left ? (Place){place->batch, place->row + count} : (Place){place->batch + 1, 0};
    return count;
}

static Status print_rows(const RowWriter *writer, Piece *piece, Error *err) {
    uint32_t rows[BATCH_ROWS];
    Place next = piece->start;
    for (size_t done = 0, count; done < piece->row_count; done += count) {
        Batch part = writer->held.items[next.batch];
        uint32_t first = next.row;
        count = advance(&writer->held, &next, MIN(piece->row_count - done, COUNT_OF(rows)));
        for (uint32_t i = 0; i < count; i++)
            rows[i] = selection_row(part.selection, first + i);
        part.selection = (Selection){rows, (uint32_t)count};
        TRY(writer->format->print(writer->format, &part, &piece->text, err));
    }
    return STATUS_OK;
}

static Status print_piece(RowWriter *writer, size_t number, Worker *worker, Error *err) {
    const RowFormat *format = writer->format;
    Piece *piece = &writer->pieces[number];
    worker->spare.budget = writer->runtime->budget;
    if (!writer->row_bytes && number == 0)
        TRY(bytes_append_slice(&piece->text, format->head, err));
    TRY(print_rows(writer, piece, err));
    if (writer->is_ending && number + 1 == writer->piece_count)
        TRY(bytes_append_slice(&piece->text, format->tail, err));
    piece->printed_bytes = piece->text.size;
    if (format->encoding) {
        TRY(encode(format->encoding, bytes_slice(&piece->text), &worker->spare, err));
        take_spare(piece, worker);
    }
    if (format->codec != CODEC_NONE) {
        TRY(codec_compress(&worker->codec, format->codec, bytes_slice(&piece->text), &worker->spare,
                           err));
        take_spare(piece, worker);
    }
    return STATUS_OK;
}

/* ---- Taking turns ---- */

static Bytes take_free_text(RowWriter *writer) {
    LOCK_SCOPE(&writer->lock);
    return writer->free_count ? writer->free_texts[--writer->free_count]
                              : (Bytes){.budget = writer->runtime->budget};
}

static void mark_printed(RowWriter *writer, Piece *piece) {
    LOCK_SCOPE(&writer->lock);
    piece->is_printed = true;
}

/* The piece that this thread is to write next, after the one it has `written`, if any. */
static Piece *take_turn(RowWriter *writer, Piece *written) {
    LOCK_SCOPE(&writer->lock);
    if (written) {
        written->text.size = 0;
        writer->free_texts[writer->free_count++] = written->text;
        written->text = (Bytes){0};
        writer->written_count++;
    } else if (writer->is_writing) {
        return NULL;
    }
    Piece *next = writer->pieces + writer->written_count;
    writer->is_writing = writer->written_count < writer->piece_count && next->is_printed;
    return writer->is_writing ? next : NULL;
}

static Status write_printed(RowWriter *writer, Error *err) {
    const RowDestination *to = &writer->destination;
    for (Piece *piece = NULL; (piece = take_turn(writer, piece));) {
        Slice text = bytes_slice(&piece->text);
        if (text.size)
            TRY(to->file ? output_write(to->file, text.data, text.size, err)
                         : to->write(to->context, text, err));
    }
    return STATUS_OK;
}

static StatusCode run_piece(void *context, size_t task, size_t worker, Error *err) {
    RowWriter *writer = context;
    writer->pieces[task].text = take_free_text(writer);
    TRY(print_piece(writer, task, &writer->workers[worker], err));
    mark_printed(writer, &writer->pieces[task]);
    return writer->destination.file || worker == 0 ? write_printed(writer, err) : STATUS_OK;
}

/* ---- Rounds ---- */

/* Cuts pieces off the `*left` rows from `*next` on: at least one, even if it is empty. The first
 * round is short, since it shows how long the lines are. */
static void plan_round(RowWriter *writer, Place *next, size_t *left) {
    size_t threads = runtime_threads(writer->runtime);
    size_t row_bytes = writer->row_bytes
                           ? writer->row_bytes
                           : writer->format->schema->field_count * GUESSED_VALUE_BYTES + 1;
    size_t round_bytes = budget_limit_bytes(writer->runtime->budget) / ROUND_SHARE;
    size_t piece_bytes = MIN(*left * row_bytes, round_bytes) / (threads * PIECES_PER_THREAD);
    piece_bytes = MIN(MAX(piece_bytes, (size_t)LEAST_PIECE_BYTES), (size_t)PIECE_BYTES);
    size_t rows = (writer->row_bytes ? piece_bytes : LEAST_PIECE_BYTES) / row_bytes + 1;
    size_t most =
        MIN(round_bytes / (rows * row_bytes), writer->row_bytes ? writer->piece_capacity : 1);
    writer->piece_count = writer->written_count = 0;
    do {
        Piece *piece = &writer->pieces[writer->piece_count++];
        *piece = (Piece){.start = *next};
        while (piece->row_count < MIN(rows, *left))
            piece->row_count += advance(&writer->held, next, rows - piece->row_count);
        *left -= piece->row_count;
    } while (*left && writer->piece_count < most);
}

static Status write_held(RowWriter *writer, bool is_last, Error *err) {
    Place next = {0};
    for (size_t left = writer->held.selected_rows; left || (is_last && !writer->is_ending);) {
        size_t before = left, bytes = 0;
        plan_round(writer, &next, &left);
        writer->is_ending = is_last && !left;
        TRY(runtime_run(writer->runtime, writer->piece_count, run_piece, writer, err));
        TRY(write_printed(writer, err));
        for (size_t i = 0; i < writer->piece_count; i++)
            bytes += writer->pieces[i].printed_bytes;
        writer->row_bytes = bytes / MAX(before - left, (size_t)1) + 1;
    }
    batch_window_release(&writer->held);
    return STATUS_OK;
}

Status row_writer_append(RowWriter *writer, Batch *batch, Error *err) {
    Budget *budget = writer->runtime->budget;
    if (writer->parquet)
        return parquet_writer_take(writer->parquet, batch, err);
    bool is_empty = batch->selection.count == 0;
    if (!is_empty)
        TRY(batch_window_add(budget, &writer->held, batch, err));
    return is_empty || batch_window_is_full(budget, &writer->held) ? write_held(writer, false, err)
                                                                   : STATUS_OK;
}

typedef struct Drain {
    RowWriter *writer;
    int64_t *row_count;
} Drain;

static StatusCode drain_batch(void *state, size_t worker, size_t split, Batch *batch, Error *err) {
    (void)worker, (void)split;
    const Drain *drain = state;
    *drain->row_count += batch->selection.count;
    return row_writer_append(drain->writer, batch, err);
}

Status row_writer_drain(RowWriter *writer, Operator *rows, int64_t *row_count, Error *err) {
    if (writer->parquet) {
        TRY(wide_copy(rows, parquet_writer_lend, writer->parquet, row_count, err));
        if (*row_count >= 0)
            return STATUS_OK;
    }
    *row_count = 0;
    return relay_in_order(rows, drain_batch, &(Drain){writer, row_count}, err);
}

Status row_writer_finish(RowWriter *writer, Error *err) {
    if (!writer->parquet)
        return write_held(writer, true, err);
    SCOPED(arena_release) Arena arena = {.budget = writer->runtime->budget};
    ParquetSummary summary;
    return parquet_writer_finish(writer->parquet, &arena, &summary, err);
}
