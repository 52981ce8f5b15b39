/* libzip reads through the store, so a workbook may lie anywhere. */
#include "formats/excel/excel_package.h"

#include <zip.h>

#include "base/library.h"
#include "store/store.h"

// clang-format off
#define ZIP_FUNCTIONS(X) \
    X(zip_source_function_create) X(zip_source_free) X(zip_source_seek_compute_offset) \
    X(zip_open_from_source) X(zip_discard) X(zip_fopen) X(zip_fread) X(zip_fclose) X(zip_strerror) \
    X(zip_file_strerror)
// clang-format on
LAZY_LIBRARY(zip, "libzip.so.4", ZIP_FUNCTIONS);

enum { WINDOW_BYTES = 1 << 20 };

struct ExcelPackage {
    Budget *budget;
    InputFile *file;
    zip_t *archive;
    uint64_t offset;
    /* libzip asks for a few kilobytes at a time, which is too little for a remote file. */
    char *window;
    uint64_t window_offset, window_size;
    bool has_failed; /* in reading the file, with `failure` */
    Error failure;
};

static zip_int64_t read_source(ExcelPackage *package, char *out, uint64_t wanted) {
    uint64_t size = input_size(package->file);
    wanted = MIN(wanted, size - package->offset);
    for (uint64_t rest = wanted; rest;) {
        if (package->offset - package->window_offset >= package->window_size) {
            package->window_offset = package->offset;
            package->window_size = MIN(WINDOW_BYTES, size - package->offset);
            package->has_failed |= input_read(package->file, package->offset, package->window_size,
                                              package->window, &package->failure) != STATUS_OK;
        }
        if (package->has_failed)
            return -1;
        size_t within = package->offset - package->window_offset;
        size_t step = MIN(rest, package->window_size - within);
        out = mempcpy(out, package->window + within, step);
        package->offset += step;
        rest -= step;
    }
    return (zip_int64_t)wanted;
}

static zip_int64_t serve_source(void *context, void *data, zip_uint64_t size,
                                zip_source_cmd_t command) {
    ExcelPackage *package = context;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_OPEN:
        package->offset = 0;
        return 0;
    case ZIP_SOURCE_READ:
        return read_source(package, data, size);
    case ZIP_SOURCE_TELL:
        return (zip_int64_t)package->offset;
    case ZIP_SOURCE_SEEK: {
        zip_int64_t offset = zip.zip_source_seek_compute_offset(
            package->offset, input_size(package->file), data, size, NULL);
        package->offset = offset < 0 ? package->offset : (uint64_t)offset;
        return offset < 0 ? -1 : 0;
    }
    case ZIP_SOURCE_STAT:
        ((zip_stat_t *)data)->size = input_size(package->file);
        ((zip_stat_t *)data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_ERROR:
        memcpy(data, (int[]){ZIP_ER_READ, 0}, 2 * sizeof(int));
        return 2 * sizeof(int);
    default:
        return 0;
    }
}

static Status fail_archive(const ExcelPackage *package, const char *part, const char *reason,
                           Error *err) {
    if (!package->has_failed)
        return error_set(err, ERR_MALFORMED_FILE, "%s is damaged, or is no Excel workbook: %s: %s",
                         input_path(package->file), part, reason);
    *err = package->failure;
    return STATUS_FAILED;
}

static Status check_signature(InputFile *file, Error *err) {
    char bytes[8];
    Slice top = {bytes, MIN(sizeof bytes, input_size(file))};
    if (top.size == 0)
        return error_set(err, ERR_MALFORMED_FILE, "%s is empty", input_path(file));
    TRY(input_read(file, 0, top.size, bytes, err));
    if (slice_equals(top, SLICE("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")))
        return error_set(err, ERR_UNSUPPORTED_FILE_FORMAT,
                         "%s is an old .xls workbook, or one with a password. Open it in Excel or "
                         "LibreOffice, and save it as .xlsx without a password, or as CSV",
                         input_path(file));
    if (slice_starts_with(top, SLICE("PK")))
        return STATUS_OK;
    return error_set(err, ERR_UNSUPPORTED_FILE_FORMAT,
                     "%s is not an .xlsx workbook. Open it in Excel and save it as one or, if it "
                     "is text under that name, read it with format => 'csv'",
                     input_path(file));
}

Status excel_package_open(Budget *budget, const char *path, ExcelPackage **out, Error *err) {
    SCOPED(excel_package_close) ExcelPackage *package = NULL;
    TRY(MEMORY_NEW(budget, package, err));
    package->budget = budget;
    TRY(input_open(budget, path, &package->file, err));
    TRY(check_signature(package->file, err));
    TRY(library_load(&zip_library, err));
    TRY(MEMORY_ARRAY(budget, package->window, MIN(WINDOW_BYTES, input_size(package->file)), err));
    zip_source_t *source = zip.zip_source_function_create(serve_source, package, NULL);
    if (!source)
        return error_set(err, ERR_OUT_OF_MEMORY, "no memory is left for opening %s", path);
    package->archive = zip.zip_open_from_source(source, ZIP_RDONLY, NULL);
    if (!package->archive) {
        zip.zip_source_free(source);
        return fail_archive(package, "the list of its parts", "it may be cut short", err);
    }
    *out = TAKE(package);
    return STATUS_OK;
}

void excel_package_close(ExcelPackage **package) {
    if (!*package)
        return;
    if ((*package)->archive)
        zip.zip_discard((*package)->archive);
    input_close(&(*package)->file);
    memory_free(&(*package)->window);
    memory_free(package);
}

Status excel_part_open(ExcelPart *part, ExcelPackage *package, const char *name, Error *err) {
    part->package = package;
    part->name = name;
    part->parser.budget = package->budget;
    part->file = zip.zip_fopen(package->archive, name, ZIP_FL_NOCASE);
    if (!part->file)
        return fail_archive(package, name, zip.zip_strerror(package->archive), err);
    return MEMORY_ARRAY(package->budget, part->pieces, 2 * EXCEL_PIECE_BYTES, err);
}

Status excel_part_inflate(ExcelPart *part, Slice *out, Error *err) {
    const ExcelPackage *package = part->package;
    char *piece = part->pieces + part->piece_count++ % 2 * EXCEL_PIECE_BYTES;
    zip_int64_t size = zip.zip_fread(part->file, piece, EXCEL_PIECE_BYTES);
    if (size < 0)
        return fail_archive(package, part->name, zip.zip_file_strerror(part->file), err);
    *out = (Slice){piece, (size_t)size};
    part->size += out->size;
    if (part->size <= MAX(LIMIT_EXCEL_FREE_BYTES, LIMIT_EXCEL_RATIO * input_size(package->file)))
        return STATUS_OK;
    return error_set(err, ERR_LIMIT_EXCEEDED, "%s inflates to more than %d times its size",
                     input_path(package->file), LIMIT_EXCEL_RATIO);
}

Status excel_part_name_error(const ExcelPart *part, Error *err) {
    return error_prefix(err, "%s, in %s", input_path(part->package->file), part->name);
}

Status excel_part_feed(ExcelPart *part, Slice piece, Error *err) {
    return xml_parser_feed(&part->parser, piece, err) == STATUS_OK
               ? STATUS_OK
               : excel_part_name_error(part, err);
}

Status excel_part_run(ExcelPart *part, Error *err) {
    while (!part->parser.has_ended) {
        Slice piece;
        TRY(excel_part_inflate(part, &piece, err));
        TRY(excel_part_feed(part, piece, err));
    }
    return STATUS_OK;
}

void excel_part_release(ExcelPart *part) {
    xml_parser_release(&part->parser);
    if (part->file)
        zip.zip_fclose(TAKE(part->file));
    memory_free(&part->pieces);
}
