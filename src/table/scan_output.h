/* Turns the batches of a file scan into batches of just the columns that a query wants. */
#pragma once

#include "table/file_scan.h"

/* The next rows of the current row group; `*out` stays zeroed at its end. */
Status scan_output_next(const ScanSpec *spec, FileScan *scan, Positions wanted, Batch *out,
                        Error *err);
