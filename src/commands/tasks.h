/* A statement that runs as tasks; include/silt_tasks.h tells the host's side.
 *
 * The driver and every task run the ordinary command. Where that would work on files, the driver
 * comes to a round: the first time it plans the round's tasks and stops, and when it is run again
 * with their reports, it takes those and goes on. A task sees a table that has only its own files,
 * and stops with a report where it would commit. A stop unwinds as a failure does. */
#pragma once

#include "commands/target.h"
#include "delta/handover.h"
#include "silt_tasks.h"

typedef LIST(int64_t *) Counters;

/* It lives in the statement's arena. */
typedef struct Tasks {
    const silt_job *job;
    Statement *statement;
    Table table;
    int64_t version;       /* of the plan; -1 for a new table */
    Definition *agreed;    /* if the statement changes the table's */
    LIST(int64_t) rounds;  /* how many tasks each planned round has */
    int64_t waited_micros; /* since the job was planned */
    Counters counters;     /* the command's, which tasks report and the driver adds up */

    bool is_task;
    size_t round;       /* that this task is of, or that the driver has come to */
    int64_t index;      /* of this task */
    const char *note;   /* what the driver told this task, or NULL */
    const char *answer; /* the note of its report, or NULL */
    Names answers;      /* of the reports that the driver has taken */

    bool has_stopped;
    Names planned;      /* the tasks that the driver stopped with */
    const char *output; /* the plan, or a task's report */
} Tasks;

static inline bool tasks_is_driver(const Tasks *tasks) {
    return tasks && !tasks->is_task;
}
static inline bool tasks_is_task(const Tasks *tasks) {
    return tasks && tasks->is_task;
}

/* Runs the driver's part of the command, or with `task` that one's, up to its stop or its end. */
Status tasks_run(Command *command, const silt_job *job, const char *task, Error *err);
Status tasks_clean(Statement *statement, const silt_job *job, Error *err);

/* ---- For commands ---- */

Status tasks_join(Tasks *tasks, const Target *target, Error *err);
Status tasks_count(Tasks *tasks, int64_t *counter, Error *err);
/* Numbers cannot be handed out by several machines. */
Status tasks_refuse_identities(const Tasks *tasks, Error *err);

/* Whether the driver has yet to plan the round that it has come to. */
static inline bool tasks_is_planning(const Tasks *tasks) {
    return tasks->round == tasks->rounds.count;
}
/* Plans one task. `note` may be NULL. */
Status tasks_add(Tasks *tasks, const DataFile *files, size_t count, const char *note, Error *err);
uint64_t tasks_source_rows(const Tasks *tasks);

/* Things in a row, such as files. */
typedef struct Workload {
    const void *items;
    size_t count;
    int64_t (*size_bytes)(const void *items, size_t index);
    StatusCode (*add_task)(Tasks *tasks, const void *items, size_t first, size_t count, Error *err);
} Workload;

/* Cuts them into tasks of about the same size, if the round is not planned yet. */
Status tasks_share(Tasks *tasks, Workload work, Error *err);

/* Plans tasks that share the files, if the round is not planned yet. */
Status tasks_add_files(Tasks *tasks, const FileSelection *selection, Error *err);
/* Stops if tasks were just planned; else adds their reports to the transaction and the counters. */
Status tasks_end_round(Tasks *tasks, Error *err);
/* A whole round, of one task that the host runs for each part of the rows. */
Status tasks_write_rows(Tasks *tasks, Error *err);
/* Stops a task with its report. */
Status tasks_report(Tasks *tasks, Error *err);

/* ---- Between the files of this module ---- */

/* Reads the job's plan, and makes the statement see the table as it was planned. */
Status tasks_begin(Statement *statement, const silt_job *job, const char *task, Tasks **out,
                   Error *err);
/* Of a plan, task or report, which must be the job's. It is copied into `arena`. */
Status tasks_read_header(const Tasks *tasks, Arena *arena, JsonParser *parser, const char *text,
                         const Json **header, Slice *rest, Error *err);
Status tasks_print_plan(const Tasks *tasks, Bytes *out, Error *err);

/* Notes hold numbers, with a space after each. False at the end. */
bool note_next(const char **note, uint64_t *out);
Status note_append(Bytes *note, uint64_t number, Error *err);
