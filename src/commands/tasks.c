/* Rounds of tasks and their reports. A report is
 *
 *     {"job":id, "round":0, "task":3, "attempt":uuid, "counts":[...], "note":text}
 *
 * and then the lines of handover_give. */
#include "commands/tasks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/system.h"
#include "delta/field_metadata.h"
#include "formats/json/json_tree.h"

/* A round whose one task has a report for each part of the rows. */
enum { ANY_REPORT_COUNT = -1 };
/* A task is at most this large, so that little is lost with it. Since it reads all of a MERGE's
 * source, it grows with that. */
#define MOST_TASK_BYTES (INT64_C(4) << 30)
enum { TASK_BYTES_PER_SOURCE_ROW = 256 };

bool note_next(const char **note, uint64_t *out) {
    char *end = NULL;
    if (*note)
        *out = strtoull(*note, &end, 10);
    bool has_number = end != *note;
    *note = end;
    return has_number;
}

Status note_append(Bytes *note, uint64_t number, Error *err) {
    return bytes_printf(note, err, "%" PRIu64 " ", number);
}

Status tasks_join(Tasks *tasks, const Target *target, Error *err) {
    if (!target->table.location || strcmp(target->table.location, tasks->table.location) != 0)
        return error_set(err, ERR_INVALID_TASK, "the statement changes another table than %s",
                         tasks->table.location);
    tasks->table = target->table;
    transaction_join(target->transaction, tasks->job->id, tasks->agreed);
    return STATUS_OK;
}

Status tasks_count(Tasks *tasks, int64_t *counter, Error *err) {
    return LIST_PUSH(&tasks->statement->arena, tasks->counters, counter, err);
}

Status tasks_refuse_identities(const Tasks *tasks, Error *err) {
    const Type *schema = transaction_metadata(tasks->statement->transaction)->schema;
    for (size_t i = 0; i < schema->field_count; i++)
        if (field_has(&schema->fields[i], FIELD_IDENTITY))
            return error_set(err, ERR_UNSUPPORTED_FEATURE,
                             "tasks cannot insert rows into a table with the identity column `%s`",
                             schema->fields[i].name);
    return STATUS_OK;
}

static Status stop(Tasks *tasks, const Bytes *output, Error *err) {
    TRY(arena_text(&tasks->statement->arena, bytes_slice(output), &tasks->output, err));
    tasks->has_stopped = true;
    return error_set(err, ERR_CANCELLED, "the statement goes on elsewhere");
}

/* ---- Planning ---- */

static Status print_place(const Tasks *tasks, int64_t index, const char *note, Bytes *out,
                          Error *err) {
    TRY(bytes_printf(out, err, "{\"job\":\"%s\",\"round\":%zu,\"task\":%" PRId64, tasks->job->id,
                     tasks->round, index));
    return print_text_member("note", note, out, err);
}

Status tasks_add(Tasks *tasks, const DataFile *files, size_t count, const char *note, Error *err) {
    Arena *arena = &tasks->statement->arena;
    SCOPED(bytes_release) Bytes text = {.budget = arena->budget};
    TRY(print_place(tasks, (int64_t)tasks->planned.count, note, &text, err));
    TRY(bytes_append_text(&text, "}\n", err));
    for (size_t i = 0; i < count; i++)
        TRY(handover_print_file(tasks->table.snapshot, &files[i], &text, err));
    const char *task;
    TRY(arena_text(arena, bytes_slice(&text), &task, err));
    return LIST_PUSH(arena, tasks->planned, task, err);
}

uint64_t tasks_source_rows(const Tasks *tasks) {
    uint64_t count = 0;
    for (size_t i = 0; i < tasks->job->source_part_count; i++)
        count += tasks->job->source_rows[i];
    return count;
}

Status tasks_share(Tasks *tasks, Workload work, Error *err) {
    if (!tasks_is_planning(tasks))
        return STATUS_OK;
    double total_bytes = 0, taken = 0;
    for (size_t i = 0; i < work.count; i++)
        total_bytes += (double)work.size_bytes(work.items, i);
    double most = MOST_TASK_BYTES + (double)tasks_source_rows(tasks) * TASK_BYTES_PER_SOURCE_ROW;
    double share = MIN(total_bytes / (double)tasks->job->parallelism, most);
    for (size_t first = 0, end = 1; end <= work.count; end++) {
        taken += (double)work.size_bytes(work.items, end - 1);
        if (end < work.count && taken + (double)work.size_bytes(work.items, end) / 2 < share)
            continue;
        /* What a task falls short of goes to the next, or the last would be left with all of it. */
        taken = MIN(taken - share, share / 2);
        TRY(work.add_task(tasks, work.items, first, end - first, err));
        first = end;
    }
    return STATUS_OK;
}

static int64_t size_of_file(const void *files, size_t index) {
    return ((const DataFile *)files)[index].size_bytes;
}

static StatusCode add_files(Tasks *tasks, const void *files, size_t first, size_t count,
                            Error *err) {
    return tasks_add(tasks, (const DataFile *)files + first, count, NULL, err);
}

Status tasks_add_files(Tasks *tasks, const FileSelection *selection, Error *err) {
    Workload work = {selection->files.items, selection->files.count, size_of_file, add_files};
    return tasks_share(tasks, work, err);
}

/* ---- Reports ---- */

Status tasks_report(Tasks *tasks, Error *err) {
    SCOPED(bytes_release) Bytes text = {.budget = tasks->statement->arena.budget};
    char attempt[UUID_TEXT_BYTES];
    system_uuid(attempt);
    TRY(print_place(tasks, tasks->index, tasks->answer, &text, err));
    TRY(bytes_printf(&text, err, ",\"attempt\":\"%s\",\"counts\":[", attempt));
    for (size_t i = 0; i < tasks->counters.count; i++)
        TRY(bytes_printf(&text, err, "%s%" PRId64, i ? "," : "", *tasks->counters.items[i]));
    TRY(bytes_append_text(&text, "]}\n", err));
    TRY(handover_give(tasks->statement->transaction, &text, err));
    return stop(tasks, &text, err);
}

/* `seen` has the tasks of the round that have reported or, if any number may, the attempts. */
static Status check_new(const Tasks *tasks, const Json *header, KeySet *seen, Error *err) {
    int64_t expected = tasks->rounds.items[tasks->round];
    const Json *name = json_member(header, expected == ANY_REPORT_COUNT ? "attempt" : "task");
    bool is_new = false;
    if (name && json_member(header, "counts"))
        TRY(key_set_add_text(seen, &tasks->statement->arena, name->text, &is_new, err));
    return is_new ? STATUS_OK
                  : error_set(err, ERR_INVALID_TASK, "a report is repeated, or is not a report");
}

static Status take_report(Tasks *tasks, const char *report, KeySet *seen, Error *err) {
    Statement *statement = tasks->statement;
    SCOPED(arena_release) Arena arena = {.budget = statement->arena.budget};
    SCOPED(json_parser_release) JsonParser parser = {.budget = arena.budget};
    const Json *header;
    const char *answer;
    Slice rest;
    TRY(runtime_check(statement->exec.runtime, err));
    TRY(tasks_read_header(tasks, &arena, &parser, report, &header, &rest, err));
    if (json_integer(json_member(header, "round"), -1) != (int64_t)tasks->round)
        return STATUS_OK;
    TRY(check_new(tasks, header, seen, err));
    size_t position = 0;
    FOR_EACH_JSON (count, json_member(header, "counts"))
        if (position < tasks->counters.count)
            *tasks->counters.items[position++] += json_integer(count, 0);
    TRY(json_text(&statement->arena, json_member(header, "note"), &answer, err));
    if (answer)
        TRY(LIST_PUSH(&statement->arena, tasks->answers, answer, err));
    return handover_take(statement->transaction, rest, statement->expressions.zone, err);
}

static Status take_reports(Tasks *tasks, Error *err) {
    SCOPED(key_set_release) KeySet seen = {.budget = tasks->statement->arena.budget};
    int64_t expected = tasks->rounds.items[tasks->round];
    for (size_t i = 0; i < tasks->job->report_count; i++)
        TRY(take_report(tasks, tasks->job->reports[i], &seen, err));
    if (expected != ANY_REPORT_COUNT && (int64_t)seen.count != expected)
        return error_set(err, ERR_INVALID_TASK, "%zu of a round's %" PRId64 " tasks have reported",
                         seen.count, expected);
    return STATUS_OK;
}

static Status end_round(Tasks *tasks, int64_t report_count, Error *err) {
    if (tasks_is_planning(tasks))
        TRY(LIST_PUSH(&tasks->statement->arena, tasks->rounds, report_count, err));
    if (tasks->planned.count) {
        SCOPED(bytes_release) Bytes plan = {.budget = tasks->statement->arena.budget};
        TRY(tasks_print_plan(tasks, &plan, err));
        return stop(tasks, &plan, err);
    }
    TRY(take_reports(tasks, err));
    tasks->round++;
    return STATUS_OK;
}

Status tasks_end_round(Tasks *tasks, Error *err) {
    return end_round(tasks, (int64_t)tasks->planned.count, err);
}

Status tasks_write_rows(Tasks *tasks, Error *err) {
    TRY(tasks_refuse_identities(tasks, err));
    if (tasks_is_planning(tasks))
        TRY(tasks_add(tasks, NULL, 0, NULL, err));
    return end_round(tasks, ANY_REPORT_COUNT, err);
}
