/* The local file system's side of store.h. */
#pragma once

#include "store/publish.h"

Status local_stat(const char *path, EntryInfo *out, Error *err);
Status local_list(Arena *arena, const char *folder, const char *from, Names *out, Error *err);
Status local_list_entries(Arena *arena, const char *folder, const char *from, FolderEntries *out,
                          Error *err);
Status local_delete(const char *path, Error *err);
/* Deletes .NAME.crc, in which Hadoop keeps the checksum of a local file. */
Status local_delete_checksum(const char *path, Error *err);
Status local_make_folder(const char *path, Error *err);
Status local_sync_folder(const char *path, Error *err);
Status local_put_after(const Runtime *runtime, Prerequisites prerequisites, const char *path,
                       Slice contents, bool *created, Error *err);
Status local_claim_folder(const char *path, bool *claimed, Error *err);
Status local_remove(const char *path, bool *existed, Error *err);
void local_remove_if_empty(const char *path);
Status local_real_path(Arena *arena, const char *path, const char **out, Error *err);
