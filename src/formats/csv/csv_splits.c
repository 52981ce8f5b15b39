/* Where a file can be cut between records. A line end may lie inside quotes, which only the text
 * before it can tell. So the file is cut at line ends, each piece is followed on its own thread as
 * if it began outside quotes, and a piece for which that proves wrong is followed again and joined
 * to the one before. */
#include "formats/csv/csv_internal.h"

enum { READ_BYTES = 64 << 10 };

typedef struct Piece {
    uint64_t start, end;
    CsvState end_state;
} Piece;

typedef struct Cutting {
    const CsvTable *table;
    InputFile *file;
    LIST(Piece) pieces;
} Cutting;

static Status follow_piece(const Cutting *cutting, Piece *piece, CsvState state, Error *err) {
    const Runtime *runtime = cutting->table->runtime;
    SCOPED(memory_free) char *text = NULL;
    TRY(MEMORY_ARRAY(runtime->budget, text, READ_BYTES, err));
    CsvMarks marks = {.state = state};
    for (uint64_t offset = piece->start; offset < piece->end; offset += READ_BYTES) {
        size_t size = MIN(piece->end - offset, READ_BYTES);
        TRY(runtime_check(runtime, err));
        TRY(input_read(cutting->file, offset, size, text, err));
        csv_mark(&cutting->table->options.dialect, text, 0, size, &marks);
    }
    piece->end_state = marks.state;
    return STATUS_OK;
}

static StatusCode follow_task(void *context, size_t task, size_t worker, Error *err) {
    (void)worker;
    const Cutting *cutting = context;
    return follow_piece(cutting, &cutting->pieces.items[task], CSV_LINE_START, err);
}

Status csv_add_splits(CsvTable *table, Arena *arena, CsvSplit rows, uint64_t split_bytes,
                      Error *err) {
    if (rows.end - rows.start <= split_bytes)
        return rows.start == rows.end ? STATUS_OK : LIST_PUSH(arena, table->splits, rows, err);
    SCOPED(input_close) InputFile *file = NULL;
    TRY(input_open(arena->budget, rows.path, &file, err));
    Cutting cutting = {.table = table, .file = file};
    for (Piece piece = {.start = rows.start}; piece.start < rows.end; piece.start = piece.end) {
        TRY(csv_next_line(file, piece.start + split_bytes, &piece.end, err));
        piece.end = MIN(piece.end, rows.end);
        TRY(LIST_PUSH(arena, cutting.pieces, piece, err));
    }
    TRY(runtime_run(table->runtime, cutting.pieces.count - 1, follow_task, &cutting, err));

    CsvState state = CSV_LINE_START;
    FOR_EACH (piece, cutting.pieces) {
        if (state == CSV_LINE_START) {
            TRY(LIST_PUSH(arena, table->splits, ((CsvSplit){rows.path, piece->start, piece->end}),
                          err));
        } else {
            table->splits.items[table->splits.count - 1].end = piece->end;
            /* After broken quoting the split runs to the end, and its reader reports it. */
            if (state == CSV_BROKEN)
                continue;
            TRY(follow_piece(&cutting, piece, state, err));
        }
        state = piece->end_state;
    }
    return STATUS_OK;
}
