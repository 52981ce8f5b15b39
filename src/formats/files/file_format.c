/* What formats share: hints, warnings, and the ways of splitting and sampling files. */
#include "formats/files/file_format.h"

#include <stdarg.h>
#include <stdio.h>

enum { SPLIT_BYTES = 4 << 20, SPLITS_AHEAD = 32, DRIFT_BYTES = 128 << 10 };

const Type *format_hint(const FormatTable *table, const char *name) {
    size_t position;
    return name_index_find(&table->hint_names, name, &position)
               ? table->hints->fields[position].type
               : NULL;
}

Status format_note(FormatTable *table, Arena *arena, Error *err, const char *format, ...) {
    static const char MORE[] = "; and more";
    if (!table->warning) {
        TRY(ARENA_NEW(arena, table->warning, err));
        table->warning->error_class = ERR_FILE_CONTENT_NOTICE;
    }
    char *message = table->warning->message, note[ERROR_MESSAGE_BYTES / 2];
    size_t size = strlen(message);
    if (slice_ends_with((Slice){message, size}, slice_of(MORE)))
        return STATUS_OK;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    /* The path of the only file is said once. */
    const char *path = table->files.count == 1 ? table->files.items[0].path : "", *added = note;
    size_t skipped = strlen(path);
    if (strstr(message, path) && strncmp(note, path, skipped) == 0 && note[skipped] == ':')
        added += skipped + strlen(": ");
    bool fits = size + strlen("; ") + strlen(added) + sizeof MORE <= ERROR_MESSAGE_BYTES;
    stpcpy(stpcpy(message + size, fits && size ? "; " : ""), fits ? added : MORE);
    return STATUS_OK;
}

static uint64_t total_bytes(const FormatTable *table) {
    uint64_t bytes = 0;
    FOR_EACH (file, table->files)
        bytes += file->size_bytes;
    return bytes;
}

void format_consider_guess(FormatTable *table) {
    if (table->guess && bad_records_fail(&table->policy) && !table->policy.rescued_column)
        table->guess->is_made = table->splits.count >= 3 * FORMAT_SAMPLE_SPLITS ||
                                (table->splits.count && total_bytes(table) > SPLIT_BYTES);
}

FormatSample format_sample(const FormatTable *table, FileSplit room[FORMAT_SAMPLE_SPLITS]) {
    enum { LEAST_BYTES = 256 << 10, SHARE = 64 };
    FormatSample sample = {table->splits, UINT64_MAX};
    if (!format_is_guessed(table))
        return sample;
    sample.split_bytes =
        MIN(MAX(total_bytes(table) / SHARE, (uint64_t)LEAST_BYTES), (uint64_t)SPLIT_BYTES);
    if (table->splits.count <= FORMAT_SAMPLE_SPLITS)
        return sample;
    for (size_t i = 0; i < FORMAT_SAMPLE_SPLITS; i++)
        room[i] = table->splits.items[i * (table->splits.count - 1) / (FORMAT_SAMPLE_SPLITS - 1)];
    sample.splits = (FileSplits){room, FORMAT_SAMPLE_SPLITS, FORMAT_SAMPLE_SPLITS};
    return sample;
}

Status format_refute_guess(Error *err) {
    return error_set(err, ERR_MALFORMED_FILE, "the files are not like the sample of them");
}

Status format_split_by_file(FormatTable *table, Arena *arena, Error *err) {
    for (size_t file = 0; file < table->files.count; file++)
        TRY(LIST_PUSH(arena, table->splits, ((FileSplit){file, 0, UINT64_MAX}), err));
    return STATUS_OK;
}

/* Each of the next splits ends a little past its multiple of the size. */
static void expect_split_ends(TextInput *input, uint64_t start) {
    ByteRange ranges[SPLITS_AHEAD];
    for (size_t i = 0; i < SPLITS_AHEAD; i++)
        ranges[i] = (ByteRange){start + (i + 1) * SPLIT_BYTES, DRIFT_BYTES};
    text_input_expect(input, (ByteRanges){ranges, SPLITS_AHEAD, SPLITS_AHEAD});
}

Status format_split_by_lines(FormatTable *table, Arena *arena, size_t file, uint64_t start,
                             Error *err) {
    const LooseFile *whole = &table->files.items[file];
    FileSplit split = {file, start, UINT64_MAX};
    if (whole->size_bytes <= SPLIT_BYTES)
        return LIST_PUSH(arena, table->splits, split, err);
    SCOPED(text_input_close) TextInput *input = NULL;
    TRY(text_input_open(arena->budget, whole->path, table->encoding, &input, err));
    uint64_t size = text_input_size(input);
    for (size_t made = 0; split.start < size; split.start = split.end) {
        if (size != UINT64_MAX && made++ % SPLITS_AHEAD == 0)
            expect_split_ends(input, split.start);
        split.end = size;
        if (size != UINT64_MAX && size - split.start > SPLIT_BYTES)
            TRY(text_input_next_line(input, split.start + SPLIT_BYTES, &split.end, err));
        TRY(LIST_PUSH(arena, table->splits, split, err));
    }
    return STATUS_OK;
}
