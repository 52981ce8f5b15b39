/* CSV files as an operator. */
#pragma once

#include "delta/snapshot.h"
#include "exec/operators.h"
#include "formats/csv/csv_reader.h"

/* As file_source_scan. */
Status csv_table_scan(const ExecContext *context, const CsvTable *table, Layout layout,
                      Positions wanted, Expr *filter, Operator **out, Error *err);
