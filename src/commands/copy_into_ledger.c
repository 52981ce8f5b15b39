/* The record of loaded files, in the table's own log. */
#include "commands/copy_into_ledger.h"

#include <stdlib.h>

#include "base/name.h"
#include "store/remote/crypto.h"

#define ID_PREFIX "silt.copyInto."
enum { ID_DIGITS = 32 };

/* A file is the same through any link. Its path is hashed, since it need not be UTF-8. */
static Status file_id(Arena *arena, const char *path, const char **out, Error *err) {
    const char *real_path = NULL;
    if (path[0] == '/')
        TRY(store_real_path(arena, path, &real_path, err));
    Slice identity = slice_of(real_path ? real_path : path);
    Slice hashed;
    const char *digest;
    TRY(crypto_digest(arena, "SHA256", identity, &hashed, err));
    TRY(crypto_hex(arena, hashed, &digest, err));
    return arena_printf(arena, out, err, ID_PREFIX "%.*s", ID_DIGITS, digest);
}

static void note_skipped(const LooseFile *file, const char *loaded_size, LedgerChoice *out) {
    out->skipped++;
    if (strtoull(loaded_size, NULL, 10) != file->size_bytes && !out->changed++)
        out->changed_path = file->path;
}

Status ledger_claim(Target *target, LooseFiles listed, bool force, LedgerChoice *out, Error *err) {
    Arena *arena = &target->statement->arena;
    Properties entries = {0};
    NameIndex loaded = {0}, claimed = {0};
    *out = (LedgerChoice){0};
    if (!force)
        TRY(snapshot_app_versions(target->table.snapshot, arena, &entries, err));
    for (size_t i = 0; i < entries.count; i++)
        TRY(name_index_add(arena, &loaded, entries.items[i].key, i, err));
    FOR_EACH (file, listed) {
        const char *id;
        size_t position;
        TRY(file_id(arena, file->path, &id, err));
        /* An empty file may be one that is only about to be written. */
        if (!file->size_bytes || name_index_find(&claimed, id, &position))
            continue;
        if (entries.count && name_index_find(&loaded, id, &position)) {
            note_skipped(file, entries.items[position].value, out);
            continue;
        }
        TRY(name_index_add(arena, &claimed, id, 0, err));
        TRY(LIST_PUSH(arena, out->files, *file, err));
        TRY(transaction_set_lasting_app_version(target->transaction, id, (int64_t)file->size_bytes,
                                                err));
    }
    return STATUS_OK;
}
