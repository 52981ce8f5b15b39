/* An entry has the whole position, and the changes to the state since the entry before. Once the
 * changes would take longer to read than the state, an entry holds all of it, and the older ones
 * are deleted. */
#include "stream/checkpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "delta/listing.h"
#include "formats/json/json_print.h"
#include "formats/json/json_tree.h"
#include "store/store.h"
#include "stream/row_bytes.h"

enum {
    ENTRY_COST_BYTES = 64 << 10, /* what opening a file is worth */
    LEAST_REPLAY_COST = 16 * ENTRY_COST_BYTES,
};

static LogPath path_of(const Checkpoint *self, const char *name) {
    LogPath path;
    snprintf(path.text, sizeof path.text, "%s/%s", self->folder, name);
    return path;
}

static LogPath entry_path(const Checkpoint *self, int64_t entry) {
    LogPath path;
    snprintf(path.text, sizeof path.text, "%s/log/%020" PRId64, self->folder, entry);
    return path;
}

static Status fail_in_use(const Checkpoint *self, Error *err) {
    return error_set(err, ERR_STREAM_CHECKPOINT_IN_USE,
                     "another query is using the checkpoint %s: stop it, or give this one a "
                     "checkpoint of its own",
                     self->folder);
}

static Status fail_damaged(const char *path, Error *err) {
    return error_set(err, ERR_STREAM_CHECKPOINT_DAMAGED, "the checkpoint's file %s is damaged",
                     path);
}

/* Ascending. */
typedef LIST(int64_t) Entries;

static Status list_entries(const Checkpoint *self, Arena *arena, Entries *out, Error *err) {
    Names names;
    TRY(store_list(arena, path_of(self, "log").text, "0", &names, err));
    FOR_EACH (name, names)
        if (strspn(*name, "0123456789") == VERSION_DIGITS && !(*name)[VERSION_DIGITS])
            TRY(LIST_PUSH(arena, *out, strtoll(*name, NULL, 10), err));
    return STATUS_OK;
}

/* ---- Taking the folder ---- */

/* A forked child shares the lock, so closing alone might not end it. */
static void unlock(void *descriptor) {
    flock(*(int *)descriptor, LOCK_UN);
    close(*(int *)descriptor);
}

/* It only makes the refusal prompt. Where there are no locks, the log's names decide. */
static Status lock_folder(const Checkpoint *self, Arena *holder, Error *err) {
    int *descriptor;
    TRY(ARENA_NEW(holder, descriptor, err));
    *descriptor = open(self->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*descriptor < 0)
        return error_set_system(err, errno, "open", self->folder);
    TRY(arena_defer(holder, unlock, descriptor, err));
    bool is_taken = flock(*descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    return is_taken ? fail_in_use(self, err) : STATUS_OK;
}

static Status fail_foreign(const Checkpoint *self, Error *err) {
    return error_set(err, ERR_STREAM_CHECKPOINT_UNSUPPORTED,
                     "the checkpoint %s was written by Spark, and Silt cannot go on from it: give "
                     "the query a new checkpoint, and a start such as startingVersion",
                     self->folder);
}

static Status read_identity(Checkpoint *self, const char *path, Error *err) {
    SCOPED(buffer_release) Buffer *file = NULL;
    SCOPED(json_parser_release) JsonParser parser = {.budget = self->budget};
    const Json *root;
    TRY(store_read_all(self->budget, path, &file, err));
    if (json_parse(&parser, buffer_slice(file), &root, err) != STATUS_OK)
        return error_is_from_data(err) ? fail_damaged(path, err) : STATUS_FAILED;
    const Json *id = json_member(root, "query");
    int64_t version = json_integer(json_member(root, "version"), -1);
    if (!id && json_member(root, "id"))
        return fail_foreign(self, err);
    if (version > CHECKPOINT_VERSION)
        return error_set(err, ERR_STREAM_CHECKPOINT_UNSUPPORTED,
                         "the checkpoint %s has format version %" PRId64
                         ", and this Silt reads up to %d",
                         self->folder, version, CHECKPOINT_VERSION);
    if (version < 1 || !id || id->text.size != UUID_CHARACTERS)
        return fail_damaged(path, err);
    memcpy(self->id, id->text.data, UUID_CHARACTERS);
    return STATUS_OK;
}

static Status create_identity(Checkpoint *self, Arena *arena, const char *path, Error *err) {
    Names offsets;
    Entries entries = {0};
    TRY(store_list(arena, path_of(self, "offsets").text, "", &offsets, err));
    if (offsets.count)
        return fail_foreign(self, err);
    TRY(list_entries(self, arena, &entries, err));
    if (entries.count)
        return error_set(err, ERR_STREAM_CHECKPOINT_DAMAGED, "the checkpoint has lost its file %s",
                         path);
    const char *text;
    bool created;
    TRY(arena_printf(arena, &text, err, "{\"format\":\"silt\",\"version\":%d,\"query\":\"%s\"}\n",
                     CHECKPOINT_VERSION, self->id));
    TRY(store_put_if_absent(self->budget, path, slice_of(text), &created, err));
    return created ? STATUS_OK : fail_in_use(self, err);
}

static Status take_folder(Checkpoint *self, Arena *holder, Arena *arena, Error *err) {
    if (strlen(self->folder) >= PATH_MAX)
        return error_set(err, ERR_LIMIT_EXCEEDED, "the checkpoint's path is too long");
    LogPath path = path_of(self, "metadata");
    EntryInfo info;
    TRY(store_make_folder(self->folder, err));
    if (!store_is_remote(self->folder))
        TRY(lock_folder(self, holder, err));
    TRY(store_stat(self->budget, path.text, &info, err));
    TRY(info.kind == ENTRY_MISSING ? create_identity(self, arena, path.text, err)
                                   : read_identity(self, path.text, err));
    return store_make_folder(path_of(self, "log").text, err);
}

/* ---- Reading ---- */

typedef struct Entry {
    Buffer *file;
    JsonParser parser;
    const Json *header;
    Slice tables;
} Entry;

static void entry_release(Entry *entry) {
    buffer_release(&entry->file);
    json_parser_release(&entry->parser);
}

static Status read_entry(const Checkpoint *self, int64_t number, Entry *out, Error *err) {
    LogPath path = entry_path(self, number);
    uint32_t checksum;
    out->parser.budget = self->budget;
    if (store_read_all(self->budget, path.text, &out->file, err) != STATUS_OK)
        return err->error_class != ERR_FAILED_READ_FILE__FILE_NOT_EXIST
                   ? STATUS_FAILED
                   : error_set(err, ERR_STREAM_CHECKPOINT_DAMAGED,
                               "the checkpoint has lost its file %s", path.text);
    Slice body = buffer_slice(out->file);
    if (body.size < sizeof checksum)
        return fail_damaged(path.text, err);
    body.size -= sizeof checksum;
    memcpy(&checksum, body.data + body.size, sizeof checksum);
    const char *line_end = memchr(body.data, '\n', body.size);
    if (!line_end || checksum != libdeflate_crc32(0, body.data, body.size))
        return fail_damaged(path.text, err);
    Slice line = {body.data, (size_t)(line_end - body.data)};
    out->tables = slice_from(body, line.size + 1);
    return json_parse(&out->parser, line, &out->header, err);
}

static Status read_texts(Arena *arena, const Json *header, const char *key, Names *out,
                         Error *err) {
    FOR_EACH_JSON (item, json_member(header, key)) {
        const char *text;
        TRY(arena_text(arena, item->text, &text, err));
        TRY(LIST_PUSH(arena, *out, text, err));
    }
    return STATUS_OK;
}

static Status print_signatures(Keepers keepers, Bytes *out, Error *err) {
    SCOPED(arena_release) Arena arena = {.budget = out->budget};
    Names signatures = {0};
    FOR_EACH (keeper, keepers)
        TRY(LIST_PUSH(&arena, signatures, keeper->signature, err));
    return json_print_names(signatures, out, err);
}

static Status check_signatures(const Checkpoint *self, Arena *arena, const Json *header,
                               const char *key, Keepers keepers, Error *err) {
    SCOPED(bytes_release) Bytes saved = {.budget = self->budget};
    SCOPED(bytes_release) Bytes present = {.budget = self->budget};
    Names names = {0};
    TRY(read_texts(arena, header, key, &names, err));
    TRY(json_print_names(names, &saved, err));
    TRY(print_signatures(keepers, &present, err));
    if (slice_equals(bytes_slice(&saved), bytes_slice(&present)))
        return STATUS_OK;
    return error_set(err, ERR_STREAM_STATE_SCHEMA_CHANGED,
                     "the checkpoint %s belongs to a query with the %s %s, but this one has %s: "
                     "undo the change, or use a new checkpoint",
                     self->folder, key, bytes_text(&saved), bytes_text(&present));
}

static Status read_position(Arena *arena, const Json *header, Position *out, Error *err) {
    *out = (Position){.batch = json_integer(json_member(header, "batch"), -1),
                      .is_done = json_boolean(json_member(header, "done"), false),
                      .time = json_integer(json_member(header, "time"), 0),
                      .late_watermark = json_integer(json_member(header, "lateWatermark"), 0),
                      .watermark = json_integer(json_member(header, "watermark"), 0),
                      .next_watermark = json_integer(json_member(header, "nextWatermark"), 0)};
    TRY(read_texts(arena, header, "starts", &out->starts, err));
    return read_texts(arena, header, "ends", &out->ends, err);
}

static Status replay_tables(Keepers keepers, Slice *tables, Error *err) {
    FOR_EACH (keeper, keepers) {
        uint64_t size = 0;
        if (tables->size)
            TRY(row_bytes_take(tables, sizeof size, &size, err));
        size = MIN(size, tables->size);
        TRY(state_table_replay(keeper->table, (Slice){tables->data, size}, err));
        *tables = slice_from(*tables, size);
    }
    return STATUS_OK;
}

static Status recover(Checkpoint *self, int64_t last, Arena *arena, Position *out, Error *err) {
    SCOPED(entry_release) Entry newest = {0};
    TRY(read_entry(self, last, &newest, err));
    TRY(read_position(arena, newest.header, out, err));
    TRY(check_signatures(self, arena, newest.header, "sources", self->sources, err));
    /* Until a batch is done the steps have no state, so they may still change. */
    if (out->batch + out->is_done > 0)
        TRY(check_signatures(self, arena, newest.header, "states", self->steps, err));
    self->base = json_integer(json_member(newest.header, "base"), -1);
    if (self->base < 0 || out->starts.count != self->sources.count ||
        out->ends.count != self->sources.count)
        return fail_damaged(entry_path(self, last).text, err);
    for (self->next = self->base; self->next <= last; self->next++) {
        SCOPED(entry_release) Entry older = {0};
        if (self->next < last)
            TRY(read_entry(self, self->next, &older, err));
        Slice tables = self->next < last ? older.tables : newest.tables;
        if (self->next > self->base)
            self->replay_cost += ENTRY_COST_BYTES + tables.size;
        TRY(replay_tables(self->sources, &tables, err));
        TRY(replay_tables(self->steps, &tables, err));
    }
    return STATUS_OK;
}

Status checkpoint_recover(Checkpoint *checkpoint, Arena *holder, Arena *arena, Position *out,
                          Error *err) {
    *out = (Position){.batch = -1, .is_done = true};
    checkpoint->budget = holder->budget;
    system_uuid(checkpoint->id);
    if (!checkpoint->folder)
        return STATUS_OK;
    Entries entries = {0};
    TRY(take_folder(checkpoint, holder, arena, err));
    TRY(list_entries(checkpoint, arena, &entries, err));
    return entries.count ? recover(checkpoint, entries.items[entries.count - 1], arena, out, err)
                         : STATUS_OK;
}

/* ---- Writing ---- */

static Status print_header(const Checkpoint *self, const Position *position, int64_t base,
                           Bytes *out, Error *err) {
    TRY(bytes_printf(out, err,
                     "{\"base\":%" PRId64 ",\"batch\":%" PRId64 ",\"done\":%s,\"time\":%" PRId64
                     ",\"lateWatermark\":%" PRId64 ",\"watermark\":%" PRId64
                     ",\"nextWatermark\":%" PRId64 ",\"starts\":",
                     base, position->batch, position->is_done ? "true" : "false", position->time,
                     position->late_watermark, position->watermark, position->next_watermark));
    TRY(json_print_names(position->starts, out, err));
    TRY(bytes_append_text(out, ",\"ends\":", err));
    TRY(json_print_names(position->ends, out, err));
    TRY(bytes_append_text(out, ",\"sources\":", err));
    TRY(print_signatures(self->sources, out, err));
    TRY(bytes_append_text(out, ",\"states\":", err));
    TRY(print_signatures(self->steps, out, err));
    return bytes_append_text(out, "}\n", err);
}

static size_t table_count(const Checkpoint *self) {
    return self->sources.count + self->steps.count;
}

static StateTable *table_at(const Checkpoint *self, size_t index) {
    return index < self->sources.count ? self->sources.items[index].table
                                       : self->steps.items[index - self->sources.count].table;
}

static Status print_tables(const Checkpoint *self, bool is_whole, Bytes *out, Error *err) {
    for (size_t i = 0; i < table_count(self); i++) {
        const StateTable *table = table_at(self, i);
        Slice changes = state_table_changes(table);
        uint64_t size = is_whole ? state_table_size_bytes(table) : changes.size;
        TRY(bytes_append(out, &size, sizeof size, err));
        TRY(is_whole ? state_table_print(table, out, err) : bytes_append_slice(out, changes, err));
    }
    return STATUS_OK;
}

/* A query that slept while another took over may find the next name free again. Entries are deleted
 * oldest first, so its own last one is then gone too. */
static Status publish(const Checkpoint *self, Slice contents, Error *err) {
    bool created;
    EntryInfo previous = {.kind = ENTRY_FILE};
    TRY(store_put_if_absent(self->budget, entry_path(self, self->next).text, contents, &created,
                            err));
    LogPath path = entry_path(self, self->next - 1);
    if (created && self->next)
        TRY(store_stat_files(self->budget, &(const char *){path.text}, 1, &previous, err));
    return created && previous.kind == ENTRY_FILE ? STATUS_OK : fail_in_use(self, err);
}

static Status delete_older(const Checkpoint *self, Error *err) {
    SCOPED(arena_release) Arena arena = {.budget = self->budget};
    Entries entries = {0};
    TRY(list_entries(self, &arena, &entries, err));
    FOR_EACH (entry, entries)
        if (*entry < self->base)
            TRY(store_delete(self->budget, entry_path(self, *entry).text, err));
    return STATUS_OK;
}

static Status write_entry(Checkpoint *self, const Position *position, Error *err) {
    size_t state_bytes = 0;
    self->replay_cost += ENTRY_COST_BYTES;
    for (size_t i = 0; i < table_count(self); i++) {
        state_bytes += state_table_size_bytes(table_at(self, i));
        self->replay_cost += state_table_changes(table_at(self, i)).size;
    }
    bool is_whole = self->replay_cost > MAX(state_bytes, (size_t)LEAST_REPLAY_COST);
    SCOPED(bytes_release) Bytes entry = {.budget = self->budget};
    TRY(print_header(self, position, is_whole ? self->next : self->base, &entry, err));
    TRY(print_tables(self, is_whole, &entry, err));
    uint32_t checksum = libdeflate_crc32(0, entry.data, entry.size);
    TRY(bytes_append(&entry, &checksum, sizeof checksum, err));
    TRY(publish(self, bytes_slice(&entry), err));
    self->next++;
    if (!is_whole)
        return STATUS_OK;
    self->base = self->next - 1;
    self->replay_cost = 0;
    return delete_older(self, err);
}

Status checkpoint_append(Checkpoint *checkpoint, const Position *position, Error *err) {
    if (checkpoint->folder)
        TRY(write_entry(checkpoint, position, err));
    for (size_t i = 0; i < table_count(checkpoint); i++)
        state_table_forget_changes(table_at(checkpoint, i));
    return STATUS_OK;
}
