/* What OPTIMIZE and REORG tell, in Delta Spark's words: the history's entry and the result row. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/system.h"
#include "column/text.h"
#include "commands/catalog_commands.h"
#include "commands/optimize.h"
#include "commands/report.h"
#include "delta/properties.h"
#include "syntax/parser.h"

#define SIZES "STRUCT<min: LONG, max: LONG, avg: DOUBLE, totalFiles: LONG, totalSize: LONG>"
#define Z_FILES "STRUCT<num: LONG, size: LONG>"
#define CUBE_FILES "STRUCT<numFiles: LONG, size: LONG>"

static const char RESULT_SCHEMA[] =
    "path STRING, metrics STRUCT<numFilesAdded: LONG, numFilesRemoved: LONG, filesAdded: " SIZES
    ", filesRemoved: " SIZES ", partitionsOptimized: LONG, zOrderStats: STRUCT<strategyName: "
    "STRING, inputCubeFiles: " Z_FILES ", inputOtherFiles: " Z_FILES ", inputNumCubes: LONG, "
    "mergedFiles: " Z_FILES ", numOutputCubes: LONG, mergedNumCubes: LONG>, clusteringStats: "
    "STRUCT<inputZCubeFiles: " CUBE_FILES ", inputOtherFiles: " CUBE_FILES ", inputNumZCubes: "
    "LONG, mergedFiles: " CUBE_FILES ", numOutputZCubes: LONG>, numBins: LONG, numBatches: LONG, "
    "totalConsideredFiles: LONG, totalFilesSkipped: LONG, preserveInsertionOrder: BOOLEAN, "
    "numFilesSkippedToReduceWriteAmplification: LONG, numBytesSkippedToReduceWriteAmplification: "
    "LONG, startTimeMs: LONG, endTimeMs: LONG, totalClusterParallelism: LONG, totalScheduledTasks: "
    "LONG, autoCompactParallelismStats: STRUCT<maxClusterActiveParallelism: LONG, "
    "minClusterActiveParallelism: LONG, maxSessionActiveParallelism: LONG, "
    "minSessionActiveParallelism: LONG>, deletionVectorStats: STRUCT<numDeletionVectorsRemoved: "
    "LONG, numDeletionVectorRowsRemoved: LONG>, numTableColumns: LONG, numTableColumnsWithStats: "
    "LONG>";

typedef struct Tally {
    int64_t count, size_bytes, least_bytes, most_bytes;
    int64_t vectors, deleted_rows;
} Tally;

static void tally_size(Tally *tally, int64_t size_bytes) {
    tally->least_bytes = tally->count++ ? MIN(tally->least_bytes, size_bytes) : size_bytes;
    tally->most_bytes = MAX(tally->most_bytes, size_bytes);
    tally->size_bytes += size_bytes;
}

static void tally_bin(Tally *tally, Bin bin) {
    FOR_EACH (file, bin) {
        tally_size(tally, file->size_bytes);
        tally->vectors += file->vector != NULL;
        tally->deleted_rows += file->vector ? file->vector->cardinality : 0;
    }
}

static Tally tally_removed(const Optimization *optimization) {
    Tally tally = {0};
    FOR_EACH (bin, optimization->bins)
        tally_bin(&tally, *bin);
    return tally;
}

/* ---- The history ---- */

static Status describe_parameters(Optimization *optimization, Error *err) {
    Target *target = &optimization->target;
    Arena *arena = &target->statement->arena;
    SCOPED(bytes_release) Bytes text = {.budget = arena->budget};
    if (optimization->predicate)
        TRY(expr_print(optimization->predicate, &text, err));
    const char *predicate = bytes_text(&text);
    TRY(target_list_parameter(target, "predicate", (Names){&predicate, text.size > 0, 0}, err));
    if (optimization->mode == OPTIMIZE_PURGE)
        return target_parameter(target, "applyPurge", "true", err);
    Names columns = {0};
    bool clusters = optimization->mode == OPTIMIZE_CLUSTER;
    TRY(column_paths_dotted(arena, optimization->order, &columns, err));
    TRY(target_list_parameter(target, "zOrderBy", clusters ? (Names){0} : columns, err));
    TRY(target_list_parameter(target, "clusterBy", clusters ? columns : (Names){0}, err));
    if (clusters)
        TRY(target_parameter(target, "isFull", optimization->is_full ? "true" : "false", err));
    return target_parameter(target, "auto", optimization->is_automatic ? "true" : "false", err);
}

static int compare_sizes(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

Status optimize_describe(Optimization *optimization, Error *err) {
    static const char *const QUARTILES[] = {"minFileSize", "p25FileSize", "p50FileSize",
                                            "p75FileSize", "maxFileSize"};
    Target *target = &optimization->target;
    Tally removed = tally_removed(optimization);
    ChangeTotals totals = transaction_totals(target->transaction);
    TRY(describe_parameters(optimization, err));
    TRY(target_metric(target, "numRemovedFiles", removed.count, err));
    TRY(target_metric(target, "numRemovedBytes", removed.size_bytes, err));
    TRY(target_metric(target, "numDeletionVectorsRemoved", removed.vectors, err));
    TRY(target_metric(target, "numAddedFiles", totals.added_files, err));
    TRY(target_metric(target, "numAddedBytes", totals.added_bytes, err));
    FileSizes sizes = transaction_written_sizes(target->transaction);
    if (!sizes.count)
        return STATUS_OK;
    qsort(sizes.items, sizes.count, sizeof *sizes.items, compare_sizes);
    for (size_t i = 0; i < COUNT_OF(QUARTILES); i++)
        TRY(target_metric(target, QUARTILES[i],
                          sizes.items[MIN(sizes.count * i / 4, sizes.count - 1)], err));
    return STATUS_OK;
}

/* ---- The row, as JSON in which what is left out is NULL ---- */

static Status print_number(const char *key, int64_t number, Bytes *out, Error *err) {
    return bytes_printf(out, err, "\"%s\":%" PRId64 ",", key, number);
}

static Status print_sizes(const char *key, Tally files, Bytes *out, Error *err) {
    TRY(bytes_printf(out, err, "\"%s\":{", key));
    if (files.count) {
        TRY(print_number("min", files.least_bytes, out, err));
        TRY(print_number("max", files.most_bytes, out, err));
    }
    TRY(print_number("totalFiles", files.count, out, err));
    TRY(print_number("totalSize", files.size_bytes, out, err));
    TRY(bytes_append_text(out, "\"avg\":", err));
    double mean = (double)files.size_bytes / (double)MAX(files.count, 1);
    TRY(text_print(type_simple(TYPE_DOUBLE), value_real(mean), NULL, out, err));
    return bytes_append_text(out, "},", err);
}

static Status print_files(const char *key, const char *count_key, Tally files, Bytes *out,
                          Error *err) {
    return bytes_printf(out, err, "\"%s\":{\"%s\":%" PRId64 ",\"size\":%" PRId64 "},", key,
                        count_key, files.count, files.size_bytes);
}

static Status print_z_order(const Optimization *optimization, Tally removed, Bytes *out,
                            Error *err) {
    TRY(bytes_append_text(out, "\"zOrderStats\":{\"strategyName\":\"all\",\"inputNumCubes\":0,",
                          err));
    TRY(print_files("inputCubeFiles", "num", (Tally){0}, out, err));
    TRY(print_files("inputOtherFiles", "num", removed, out, err));
    TRY(print_files("mergedFiles", "num", removed, out, err));
    return bytes_printf(out, err, "\"numOutputCubes\":%zu},", optimization->bins.count);
}

static Status print_clustering(const Optimization *optimization, Tally removed, Bytes *out,
                               Error *err) {
    Bin considered = {optimization->considered.files.items, optimization->considered.files.count,
                      0};
    Bins cubes = {0};
    Tally in_cubes = {0};
    Tally others = {0};
    TRY(bins_by_cube(&optimization->target.statement->arena, considered, &cubes, err));
    FOR_EACH (cube, cubes)
        tally_bin(file_cube(&cube->items[0]).size ? &in_cubes : &others, *cube);
    TRY(bytes_append_text(out, "\"clusteringStats\":{", err));
    TRY(print_files("inputZCubeFiles", "numFiles", in_cubes, out, err));
    TRY(print_files("inputOtherFiles", "numFiles", others, out, err));
    TRY(print_files("mergedFiles", "numFiles", removed, out, err));
    return bytes_printf(out, err, "\"inputNumZCubes\":%zu,\"numOutputZCubes\":%zu},",
                        cubes.count - (others.count > 0), optimization->bins.count);
}

static Status print_counts(const Optimization *optimization, Tally added, Tally removed, Bytes *out,
                           Error *err) {
    const Metadata *metadata = snapshot_metadata(optimization->target.table.snapshot);
    int64_t considered = (int64_t)optimization->considered.files.count;
    int64_t columns = (int64_t)metadata->schema->field_count;
    int64_t indexed = property_number(metadata, PROPERTY_INDEXED_COLUMNS);
    const struct {
        const char *key;
        int64_t number;
    } counts[] = {
        {"numFilesAdded", added.count},
        {"numFilesRemoved", removed.count},
        {"partitionsOptimized", (int64_t)optimization->partition_count},
        {"numBins", (int64_t)optimization->bins.count},
        {"numBatches", 1},
        {"totalConsideredFiles", considered},
        {"totalFilesSkipped", considered - removed.count},
        {"numFilesSkippedToReduceWriteAmplification", 0},
        {"numBytesSkippedToReduceWriteAmplification", 0},
        {"startTimeMs", optimization->start_micros / 1000},
        {"endTimeMs", system_time_micros() / 1000},
        {"totalClusterParallelism",
         (int64_t)runtime_threads(optimization->target.statement->exec.runtime)},
        {"totalScheduledTasks", 0},
        {"numTableColumns", columns},
        {"numTableColumnsWithStats", indexed < 0 ? columns : MIN(indexed, columns)},
    };
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        TRY(print_number(counts[i].key, counts[i].number, out, err));
    return STATUS_OK;
}

static Status print_metrics(const Optimization *optimization, Bytes *out, Error *err) {
    Tally added = {0};
    Tally removed = tally_removed(optimization);
    FileSizes sizes = transaction_written_sizes(optimization->target.transaction);
    FOR_EACH (size, sizes)
        tally_size(&added, *size);
    TRY(bytes_append_byte(out, '{', err));
    TRY(print_counts(optimization, added, removed, out, err));
    TRY(print_sizes("filesAdded", added, out, err));
    TRY(print_sizes("filesRemoved", removed, out, err));
    if (optimization->mode == OPTIMIZE_Z_ORDER)
        TRY(print_z_order(optimization, removed, out, err));
    if (optimization->mode == OPTIMIZE_CLUSTER)
        TRY(print_clustering(optimization, removed, out, err));
    if (removed.vectors)
        TRY(bytes_printf(out, err,
                         "\"deletionVectorStats\":{\"numDeletionVectorsRemoved\":%" PRId64
                         ",\"numDeletionVectorRowsRemoved\":%" PRId64 "},",
                         removed.vectors, removed.deleted_rows));
    return bytes_printf(out, err, "\"preserveInsertionOrder\":%s}",
                        optimization->order.count ? "false" : "true");
}

Status optimize_return(Command *command, const Optimization *optimization, Error *err) {
    Arena *arena = &command->statement->arena;
    AstType *ast;
    const Type *schema;
    const char *path;
    Report *report;
    SCOPED(bytes_release) Bytes metrics = {.budget = arena->budget};
    TRY(parse_schema(arena, slice_of(RESULT_SCHEMA), &ast, err));
    TRY(bind_type(arena, ast, &schema, err));
    TRY(location_uri(arena, optimization->target.table.location, &path, err));
    TRY(print_metrics(optimization, &metrics, err));
    TRY(report_create(command, schema->fields, schema->field_count, &report, err));
    TRY(report_text(report, path, err));
    TRY(report_json(report, bytes_slice(&metrics), err));
    return report_return(report, err);
}
