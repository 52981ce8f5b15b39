/* What lasts from one statement to the next. One thread at a time uses a session, and it outlives
 * its statements. */
#pragma once

#include "base/limits.h"
#include "exec/operators.h"
#include "plan/catalog.h"
#include "plan/settings.h"

/* A global temporary view's name starts with this. */
#define GLOBAL_DATABASE "global_temp"
#define GLOBAL_PREFIX GLOBAL_DATABASE "."

/* A query that is bound anew at each use, or else a frame. The session has the temporary ones. */
typedef struct View {
    const char *name;
    bool is_stored; /* in the catalog, under `name` */
    const char *comment;
    ViewQuery query; /* without text for a frame */
    /* These two and the query's outputs are set by bind_view. */
    const Type *schema;
    Names used_views; /* the only names that mean temporary views in the query */
    struct DataFrame *frame;
    FileTable files; /* of a view USING a format, which has a schema too */
    const char *location;
    Arena arena; /* holds all of the above */
    atomic_size_t references;
    struct View *children[2]; /* in the session's tree */
} View;

/* Has only its name; the caller fills in the rest from the view's arena. */
Status view_create(Budget *budget, const char *name, View **out, Error *err);
void view_release(View **view);
/* Keeps the view alive until `holder` is released. */
Status view_retain(Arena *holder, View *view, Error *err);
/* The name after GLOBAL_PREFIX; NULL unless it has that. */
const char *view_global_name(const char *name);

typedef struct Session {
    Runtime runtime;
    Settings settings;
    Catalog catalog;
    char database[LIMIT_TABLE_NAME_BYTES + 1]; /* the one that USE chose */
    View *views; /* a tree, whose paths are the bits of their names' hashes */
    struct HostFunctionLink *functions;
    const struct StreamReader *streams;
    struct CachedLog *logs;
    bool has_warning; /* that nobody has taken yet */
    Error warning;
    Arena arena;
} Session;

/* `warehouse` is as the user wrote it. */
Status session_create(const char *warehouse, size_t threads, size_t memory_limit_bytes,
                      Session **out, Error *err);
void session_destroy(Session **session);

/* Borrowed; NULL if there is none. */
View *session_find_view(const Session *session, const char *name);
/* The same for a name that has no GLOBAL_PREFIX, whether or not the view is global. */
View *session_find_view_in(const Session *session, bool is_global, const char *name);
/* Appends the names of all, in lower case and in no order. */
Status session_list_views(const Session *session, Arena *arena, Names *out, Error *err);
/* Takes the place of any view of that name. */
void session_take_view(Session *session, View **view);
/* False if there was none. */
bool session_drop_view(Session *session, const char *name);

/* The log of the table at `location`, valid until `holder` is released. The logs that were used
 * last are kept, so that the next statement reads only newer commits. */
Status session_open_log(Session *session, const char *location, Arena *holder, DeltaLog **out,
                        Error *err);
