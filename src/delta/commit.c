/* Parses commit files: one action on each line. Unknown actions and fields are ignored. */
#include "delta/commit.h"

#include "delta/file_actions.h"
#include "delta/listing.h"
#include "formats/json/json_tree.h"
#include "store/lookahead.h"
#include "store/store.h"

static Slice take_line(Slice *text) {
    const char *newline = memchr(text->data, '\n', text->size);
    Slice line = {text->data, newline ? (size_t)(newline - text->data) : text->size};
    *text = slice_from(*text, line.size + (newline != NULL));
    while (line.size && strchr(" \t\r", line.data[line.size - 1]) && line.data[line.size - 1])
        line.size--;
    return line;
}

static Status read_action(Commit *commit, ActionKind kind, const Json *node, size_t *capacity,
                          Error *err) {
    Arena *arena = &commit->arena;
    if (kind == ACTION_ADD || kind == ACTION_REMOVE) {
        TRY(MEMORY_RESERVE(arena->budget, commit->files, *capacity, commit->file_count + 1, err));
        return file_action_parse(arena, node, kind == ACTION_ADD,
                                 &commit->files[commit->file_count++], err);
    }
    SCOPED(bytes_release) Bytes printed = {.budget = arena->budget};
    Slice text;
    TRY(json_print_tree(node, &printed, err));
    TRY(arena_copy(arena, bytes_slice(&printed), &text, err));
    return LIST_PUSH(arena, commit->texts[kind], text, err);
}

static Status read_line(JsonParser *parser, Slice line, Commit *commit, size_t *capacity,
                        Error *err) {
    const Json *root;
    TRY(json_parse(parser, line, &root, err));
    if (root->kind != JSON_OBJECT)
        return error_set(err, ERR_DELTA_MALFORMED_LOG, "the line is no JSON object");
    FOR_EACH_JSON (member, root) {
        ActionKind kind = 0;
        while (kind < ACTION_KINDS &&
               !slice_equals(member->key, slice_of(ACTION_FIELDS[kind].name)))
            kind++;
        if (kind == ACTION_KINDS || member->kind == JSON_NULL)
            continue;
        if (member->kind == JSON_OBJECT)
            TRY(read_action(commit, kind, member, capacity, err));
        else if (kind != ACTION_COMMIT_INFO)
            return error_set(err, ERR_DELTA_MALFORMED_LOG, "the action is no JSON object");
    }
    return STATUS_OK;
}

Status commit_parse(JsonParser *parser, int64_t version, Slice text, Commit **out, Error *err) {
    SCOPED(commit_release) Commit *commit = NULL;
    TRY(MEMORY_NEW(parser->budget, commit, err));
    atomic_init(&commit->references, 1);
    commit->arena.budget = parser->budget;
    commit->version = version;
    size_t capacity = 0;
    for (size_t number = 1; text.size; number++) {
        Slice line = take_line(&text);
        if (line.size && read_line(parser, line, commit, &capacity, err) != STATUS_OK)
            return error_prefix(err, "line %zu", number);
    }
    TRY(memory_resize(parser->budget, commit->file_count, sizeof *commit->files, &commit->files,
                      err));
    *out = TAKE(commit);
    return STATUS_OK;
}

typedef struct CommitReading {
    const Runtime *runtime;
    CommitRun run;
    Commit **commits;
    JsonParser *parsers; /* for each worker */
    Lookahead *lookahead;
} CommitReading;

Status commit_share(Arena *holder, const char *table, int64_t version, Error *err) {
    return input_share(holder, log_commit_path(table, version).text, 0, SMALL_REMOTE_BYTES, err);
}

StatusCode commit_prepare(void *context, size_t item, Arena *held, Error *err) {
    const CommitRun *run = context;
    return commit_share(held, run->table, run->first + (int64_t)item, err);
}

static Status read_commit(void *context, size_t task, size_t worker, Error *err) {
    CommitReading *reading = context;
    JsonParser *parser = &reading->parsers[worker];
    int64_t version = reading->run.first + (int64_t)task;
    LogPath path = log_commit_path(reading->run.table, version);
    SCOPED(buffer_release) Buffer *file = NULL;
    parser->budget = reading->runtime->budget;
    TRY(runtime_check(reading->runtime, err));
    lookahead_reach(reading->lookahead, task);
    TRY(store_read_all(parser->budget, path.text, &file, err));
    lookahead_leave(reading->lookahead, task);
    if (commit_parse(parser, version, buffer_slice(file), &reading->commits[task], err) !=
        STATUS_OK)
        return error_prefix(err, "%s", path.text);
    return STATUS_OK;
}

Status commits_read(const Runtime *runtime, const char *table, int64_t first, int64_t last,
                    Commit *previous, Commit **out, Error *err) {
    SCOPED(arena_release) Arena arena = {.budget = runtime->budget};
    CommitReading reading = {.runtime = runtime, .run = {table, first}};
    size_t count = (size_t)(last - first + 1);
    TRY(ARENA_ARRAY(&arena, reading.commits, count, err));
    TRY(ARENA_ARRAY(&arena, reading.parsers, runtime_threads(runtime), err));
    TRY(lookahead_create(runtime->budget, table, count, commit_prepare, &reading.run,
                         &reading.lookahead, err));
    StatusCode status = runtime_run(runtime, count, read_commit, &reading, err);
    lookahead_destroy(&reading.lookahead);
    for (size_t i = 0; i < runtime_threads(runtime); i++)
        json_parser_release(&reading.parsers[i]);
    SCOPED(commit_release) Commit *newest = commit_retain(previous);
    for (size_t i = 0; i < count; i++) {
        if (reading.commits[i]) {
            reading.commits[i]->previous = newest;
            newest = reading.commits[i];
        }
    }
    TRY(status);
    *out = TAKE(newest);
    return STATUS_OK;
}

Commit *commit_retain(Commit *commit) {
    if (commit)
        atomic_fetch_add(&commit->references, 1);
    return commit;
}

void commit_release(Commit **commit) {
    Commit *next = TAKE(*commit);
    while (next && atomic_fetch_sub(&next->references, 1) == 1) {
        Commit *unused = next;
        next = unused->previous;
        arena_release(&unused->arena);
        memory_free(&unused->files);
        memory_free(&unused);
    }
}

Slice commits_find(const Commit *newest, const Commit *stop, ActionKind kind) {
    for (const Commit *commit = newest; commit != stop; commit = commit->previous)
        if (commit->texts[kind].count)
            return commit->texts[kind].items[commit->texts[kind].count - 1];
    return SLICE("");
}

Status commit_read_info(JsonParser *parser, const char *table, int64_t version, Buffer **file,
                        const Json **out, Error *err) {
    LogPath path = log_commit_path(table, version);
    const Slice name = SLICE("\"commitInfo\"");
    TRY(store_read_all(parser->budget, path.text, file, err));
    *out = NULL;
    for (Slice text = buffer_slice(*file); text.size && !*out;) {
        Slice line = take_line(&text);
        const Json *root;
        if (!memmem(line.data, line.size, name.data, name.size))
            continue;
        if (json_parse(parser, line, &root, err) != STATUS_OK)
            return error_prefix(err, "%s", path.text);
        *out = json_member(root, "commitInfo");
    }
    return STATUS_OK;
}
