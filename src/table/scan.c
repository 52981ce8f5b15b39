/* A split is a file, or one of the equal parts of a large file. Parts are counted from file sizes
 * alone, and a file is open only while one of its splits is read. A part that ends before the next
 * one starts hands its open file on, so that pages and dictionaries are not decoded again. */
#include "table/scan.h"

#include "base/mutex.h"
#include "formats/parquet/expect.h"
#include "store/lookahead.h"
#include "table/scan_output.h"

enum {
    SPLITS_PER_THREAD = 4,
    LEAST_SPLIT_BYTES = 4 << 20,
    MOST_SPLIT_BYTES = 128 << 20,
    MOST_PARTS_PER_THREAD = 16, /* each part reads the footer again */
    MANY_COLUMNS = 1000,        /* and holds a page and a dictionary for each column */
};

typedef struct OpenFile {
    ParquetFile *parquet;
    FileScan *rows;
    size_t next_row_group;
    uint64_t next_row_group_start; /* counted from the start of the file */
} OpenFile;

typedef struct Split {
    const DataFile *file;
    uint32_t part, part_count;
    bool is_open;
    OpenFile inherited;
} Split;

typedef struct Scan {
    Operator base;
    ScanSpec spec;
    Positions wanted;
    LIST(Split) splits;
    pthread_mutex_t lock; /* for what changes in a split */
    Lookahead *lookahead;
    bool has_started;
} Scan;

typedef struct ScanCursor {
    Cursor base;
    Scan *scan;
    size_t position; /* among the splits */
    OpenFile file;
    Batch run;                   /* when it is read a column at a time */
    uint64_t start_row, end_row; /* counted from the start of the file */
    bool has_ended;
} ScanCursor;

/* Whether the log's count of rows is all that the scan needs of a file. */
static bool needs_only_count(const Scan *scan, const DataFile *file) {
    return !scan->wanted.count && !scan->spec.filter && data_file_live_rows(file) >= 0;
}

static StatusCode next_counted(Cursor *base, Batch *out, Error *err) {
    ScanCursor *cursor = (ScanCursor *)base;
    const Runtime *runtime = cursor->scan->spec.runtime;
    uint32_t count = (uint32_t)MIN(cursor->end_row - cursor->start_row, runtime->batch_rows);
    TRY(runtime_check(runtime, err));
    cursor->start_row += count;
    return count ? batch_init(runtime->budget, 0, count, out, err) : STATUS_OK;
}

/* Keeps the current row group to the rows of the split. */
static void narrow_row_group(const ScanCursor *cursor) {
    const OpenFile *file = &cursor->file;
    uint64_t end = file->next_row_group_start;
    uint64_t start = end - parquet_row_group_rows(file->parquet, file->next_row_group - 1);
    file_scan_narrow(file->rows, (uint32_t)(MAX(start, cursor->start_row) - start),
                     (uint32_t)(MIN(end, cursor->end_row) - start));
}

/* Starts the next row group that has rows of the split. */
static Status next_row_group(ScanCursor *cursor, bool *found, Error *err) {
    OpenFile *file = &cursor->file;
    *found = false;
    while (!*found && file->next_row_group_start < cursor->end_row) {
        size_t group = file->next_row_group++;
        file->next_row_group_start += parquet_row_group_rows(file->parquet, group);
        *found = file->next_row_group_start > cursor->start_row;
        if (*found) {
            TRY(file_scan_start(file->rows, group, err));
            narrow_row_group(cursor);
        }
    }
    cursor->has_ended = !*found;
    return STATUS_OK;
}

static StatusCode next_batch(Cursor *base, Batch *out, Error *err) {
    ScanCursor *cursor = (ScanCursor *)base;
    const Scan *scan = cursor->scan;
    for (bool found = true; found;) {
        TRY(scan_output_next(&scan->spec, cursor->file.rows, scan->wanted, out, err));
        if (out->row_count)
            break;
        TRY(next_row_group(cursor, &found, err));
    }
    return STATUS_OK;
}

static void close_file(OpenFile *file) {
    file_scan_destroy(&file->rows);
    parquet_close(&file->parquet);
}

/* Only the rest of a row group is worth handing on. A remote part's bytes are fetched for it. */
static void hand_file_on(ScanCursor *cursor) {
    OpenFile *file = &cursor->file;
    Split *split = &cursor->scan->splits.items[cursor->position];
    if (!cursor->has_ended || cursor->start_row == cursor->end_row ||
        cursor->end_row == file->next_row_group_start || parquet_is_remote(file->parquet))
        return;
    LOCK_SCOPE(&cursor->scan->lock);
    if (split[1].is_open)
        return;
    split[1].inherited = *file;
    *file = (OpenFile){0};
}

static void inherit_file(ScanCursor *cursor) {
    Split *split = &cursor->scan->splits.items[cursor->position];
    LOCK_SCOPE(&cursor->scan->lock);
    split->is_open = true;
    cursor->file = split->inherited;
    split->inherited = (OpenFile){0};
}

static void release_cursor(Cursor *base) {
    ScanCursor *cursor = (ScanCursor *)base;
    batch_release(&cursor->run);
    hand_file_on(cursor);
    close_file(&cursor->file);
    lookahead_leave(cursor->scan->lookahead, cursor->position);
}

/* The row at which a part starts: its share of the rows, or the start of a row group near that. */
static uint64_t part_start(const ParquetFile *file, uint32_t part, uint32_t part_count) {
    size_t group_count = parquet_row_group_count(file);
    uint64_t total = 0, start = 0;
    for (size_t group = 0; group < group_count; group++)
        total += parquet_row_group_rows(file, group);
    uint64_t row = (uint64_t)((UInt128)total * part / part_count), near = total / part_count / 3;
    for (size_t group = 0; group < group_count; group++) {
        uint64_t end = start + parquet_row_group_rows(file, group);
        if (row < end) {
            uint64_t nearest = row - start <= end - row ? start : end;
            return MIN(row - start, end - row) <= near ? nearest : row;
        }
        start = end;
    }
    return total;
}

static Status open_file(ScanCursor *cursor, Error *err) {
    const Scan *scan = cursor->scan;
    const Split *split = &scan->splits.items[cursor->position];
    OpenFile *file = &cursor->file;
    if (!file->parquet) {
        TRY(parquet_open(scan->spec.runtime, split->file->location, &file->parquet, err));
        TRY(file_scan_create(&scan->spec, file->parquet, split->file, &file->rows, err));
    }
    cursor->start_row = part_start(file->parquet, split->part, split->part_count);
    cursor->end_row = part_start(file->parquet, split->part + 1, split->part_count);
    if (file->next_row_group)
        narrow_row_group(cursor);
    return STATUS_OK;
}

static void close_cursor_file(ScanCursor *cursor) {
    close_file(&cursor->file);
}

/* Goes through a remote split's row groups as its cursor will, and asks for their bytes. */
static StatusCode prepare_split(void *context, size_t position, Arena *held, Error *err) {
    SCOPED(close_cursor_file) ScanCursor cursor = {.scan = context, .position = position};
    const DataFile *file = cursor.scan->splits.items[position].file;
    ByteRanges ranges = {0};
    bool found;
    if (needs_only_count(cursor.scan, file))
        return STATUS_OK;
    TRY(data_file_share(held, file, err));
    if (file->size_bytes <= SMALL_REMOTE_BYTES)
        return STATUS_OK;
    TRY(open_file(&cursor, err));
    file_scan_only_plan(cursor.file.rows);
    TRY(next_row_group(&cursor, &found, err));
    while (found) {
        TRY(file_scan_first_ranges(cursor.file.rows, held, &ranges, err));
        TRY(next_row_group(&cursor, &found, err));
    }
    parquet_expect(cursor.file.parquet, ranges);
    return STATUS_OK;
}

static void release_scan(void *object) {
    Scan *scan = object;
    lookahead_destroy(&scan->lookahead);
    FOR_EACH (split, scan->splits)
        close_file(&split->inherited);
}

static StatusCode open_split(Operator *self, size_t position, Cursor **out, Error *err) {
    Scan *scan = (Scan *)self;
    const Split *split = &scan->splits.items[position];
    ScanCursor *cursor;
    TRY(MEMORY_NEW(self->runtime->budget, cursor, err));
    SCOPED(cursor_close) Cursor *base = &cursor->base;
    cursor->scan = scan;
    if (needs_only_count(scan, split->file)) {
        base->next = next_counted;
        cursor->end_row = (uint64_t)data_file_live_rows(split->file);
    } else {
        *base = (Cursor){next_batch, release_cursor};
        cursor->position = position;
        lookahead_reach(scan->lookahead, position);
        inherit_file(cursor);
        TRY(open_file(cursor, err));
    }
    *out = TAKE(base);
    return STATUS_OK;
}

static StatusCode next_phase(Operator *self, size_t *split_count, Error *err) {
    Scan *scan = (Scan *)self;
    (void)err;
    *split_count = only_phase(&scan->has_started, scan->splits.count);
    return STATUS_OK;
}

bool scan_describe(const Operator *rows, ScanParts *out) {
    const Scan *scan = (const Scan *)rows;
    if (rows->open != open_split || scan->has_started || !scan->splits.count)
        return false;
    const DataFile *first = scan->splits.items[0].file;
    const DataFile *last = scan->splits.items[scan->splits.count - 1].file;
    *out = (ScanParts){&scan->spec, scan->wanted, first, (size_t)(last - first) + 1};
    return true;
}

static Status plan_splits(Arena *arena, Scan *scan, const DataFile *files, size_t file_count,
                          Error *err) {
    size_t threads = runtime_threads(scan->spec.runtime);
    double total_bytes = 0;
    for (size_t i = 0; i < file_count; i++)
        total_bytes += (double)files[i].size_bytes;
    double split_bytes = total_bytes / (double)(threads * SPLITS_PER_THREAD);
    split_bytes = MIN(MAX(split_bytes, LEAST_SPLIT_BYTES), MOST_SPLIT_BYTES);
    for (const DataFile *file = files; file < files + file_count; file++) {
        double parts = (double)file->size_bytes / split_bytes + 0.5;
        uint32_t part_count = (uint32_t)MAX(1, MIN(parts, threads * MOST_PARTS_PER_THREAD));
        if (threads == 1 || scan->wanted.count >= MANY_COLUMNS || needs_only_count(scan, file))
            part_count = 1;
        for (uint32_t part = 0; part < part_count; part++)
            TRY(LIST_PUSH(arena, scan->splits,
                          ((Split){.file = file, .part = part, .part_count = part_count}), err));
    }
    return STATUS_OK;
}

Status table_scan(const ExecContext *context, const ScanSpec *spec, const DataFile *files,
                  size_t file_count, Positions wanted, Operator **out, Error *err) {
    Arena *arena = context->expressions->arena;
    Scan *scan;
    TRY(ARENA_NEW(arena, scan, err));
    scan->base = (Operator){.runtime = spec->runtime, .next_phase = next_phase, .open = open_split};
    scan->spec = *spec;
    scan->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    scan->wanted = scan->spec.fetched = wanted;
    FOR_EACH (column, wanted)
        TRY(LIST_PUSH(arena, scan->base.layout, spec->layout.items[*column], err));
    if (file_count) {
        TRY(plan_splits(arena, scan, files, file_count, err));
        TRY(lookahead_create(arena->budget, files->location, scan->splits.count, prepare_split,
                             scan, &scan->lookahead, err));
        TRY(arena_defer(arena, release_scan, scan, err));
    }
    *out = &scan->base;
    return STATUS_OK;
}

bool scan_gives_columns(const Operator *rows) {
    const Scan *scan = (const Scan *)rows;
    if (rows->open != open_split || !scan->wanted.count || scan->spec.filter)
        return false;
    /* A column that is wanted twice could not be loaded again. */
    for (size_t i = 1; i < scan->wanted.count; i++)
        if (scan->wanted.items[i] <= scan->wanted.items[i - 1])
            return false;
    return true;
}

Status scan_next_run(Cursor *base, uint32_t batches, Selection *out, Error *err) {
    ScanCursor *cursor = (ScanCursor *)base;
    uint32_t first_row;
    batch_release(&cursor->run);
    file_scan_lengthen(cursor->file.rows, batches);
    for (bool found = true; found;) {
        TRY(file_scan_next(cursor->file.rows, &cursor->run, &first_row, err));
        if (cursor->run.row_count)
            break;
        TRY(next_row_group(cursor, &found, err));
    }
    *out = cursor->run.selection;
    return STATUS_OK;
}

StatusCode scan_load_column(void *context, size_t column, Vector **out, Error *err) {
    ScanCursor *cursor = context;
    size_t position = cursor->scan->wanted.items[column];
    TRY(file_scan_load(cursor->file.rows, &cursor->run, position, cursor->run.selection, err));
    *out = TAKE(cursor->run.columns[position]);
    return STATUS_OK;
}

void scan_go_back(Cursor *base) {
    file_scan_go_back(((ScanCursor *)base)->file.rows);
}
