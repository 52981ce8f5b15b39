/* A workbook's file: a zip archive, whose parts are parsed as XML while they are inflated. */
#pragma once

#include "base/memory.h"
#include "formats/xml/xml_parser.h"

/* A part may inflate to this many times the size of its file, or else to the second limit. */
enum { LIMIT_EXCEL_RATIO = 200, LIMIT_EXCEL_FREE_BYTES = 64 << 20 };

enum { EXCEL_PIECE_BYTES = 256 << 10 };

typedef struct ExcelPackage ExcelPackage;

/* A file that is not a zip archive gets a message that says what it is. */
Status excel_package_open(Budget *budget, const char *path, ExcelPackage **out, Error *err);
void excel_package_close(ExcelPackage **package);

/* The caller sets up `parser`, and zeroes the rest. */
typedef struct ExcelPart {
    XmlParser parser;
    ExcelPackage *package;
    const char *name;
    struct zip_file *file;
    char *pieces; /* room for two */
    size_t piece_count;
    uint64_t size;
} ExcelPart;

Status excel_part_open(ExcelPart *part, ExcelPackage *package, const char *name, Error *err);
/* The next piece, which is empty at the end. The one before stays, and another thread may feed it
 * to the parser meanwhile. */
Status excel_part_inflate(ExcelPart *part, Slice *out, Error *err);
Status excel_part_feed(ExcelPart *part, Slice piece, Error *err);
/* Puts the names of the file and the part before the error's message, and fails. */
Status excel_part_name_error(const ExcelPart *part, Error *err);
/* Parses all of it. */
Status excel_part_run(ExcelPart *part, Error *err);
void excel_part_release(ExcelPart *part);
