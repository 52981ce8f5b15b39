/* OPTIMIZE as tasks, each of whole bins. A task's note says how many of its files each bin has. */
#include "commands/optimize.h"
#include "commands/tasks.h"

static StatusCode add_bins(Tasks *tasks, const void *items, size_t first, size_t count,
                           Error *err) {
    const Bin *bins = (const Bin *)items + first;
    SCOPED(arena_release) Arena arena = {.budget = tasks->statement->arena.budget};
    SCOPED(bytes_release) Bytes note = {.budget = arena.budget};
    Bin files = {0};
    for (size_t i = 0; i < count; i++) {
        TRY(note_append(&note, bins[i].count, err));
        FOR_EACH (file, bins[i])
            TRY(LIST_PUSH(&arena, files, *file, err));
    }
    return tasks_add(tasks, files.items, files.count, bytes_text(&note), err);
}

static int64_t size_of_bin(const void *bins, size_t index) {
    return bin_size_bytes(((const Bin *)bins)[index]);
}

Status optimize_share_bins(const Optimization *optimization, Error *err) {
    Tasks *tasks = optimization->target.tasks;
    Workload work = {optimization->bins.items, optimization->bins.count, size_of_bin, add_bins};
    TRY(tasks_share(tasks, work, err));
    return tasks_end_round(tasks, err);
}

Status optimize_read_bins(Optimization *optimization, Error *err) {
    const Tasks *tasks = optimization->target.tasks;
    const char *note = tasks->note;
    DataFile *files = optimization->considered.files.items;
    for (uint64_t first = 0, count; note_next(&note, &count); first += count) {
        if (!count || count > optimization->considered.files.count - first)
            return error_set(err, ERR_INVALID_TASK, "a task's bins do not fit its files");
        TRY(LIST_PUSH(&tasks->statement->arena, optimization->bins,
                      ((Bin){files + first, count, count}), err));
    }
    return STATUS_OK;
}
