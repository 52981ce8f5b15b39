/* A session: its runtime, its temporary views and its cache of table logs. */
#include "plan/session.h"

#include "base/name.h"
#include "plan/host_function.h"
#include "store/session.h"

enum { IDLE_LOGS = 8 };

/* A chain, the most recently used first. */
typedef struct CachedLog {
    DeltaLog *log;
    size_t users;
    struct CachedLog *next;
} CachedLog;

Status view_create(Budget *budget, const char *name, View **out, Error *err) {
    SCOPED(view_release) View *view = NULL;
    TRY(MEMORY_NEW(budget, view, err));
    view->references = 1;
    view->arena.budget = budget;
    TRY(arena_text(&view->arena, slice_of(name), &view->name, err));
    *out = TAKE(view);
    return STATUS_OK;
}

void view_release(View **view) {
    View *released = TAKE(*view);
    if (!released || --released->references)
        return;
    arena_release(&released->arena);
    memory_free(&released);
}

static void release_retained(void *object) {
    View *view = object;
    view_release(&view);
}

Status view_retain(Arena *holder, View *view, Error *err) {
    view->references++;
    return arena_defer(holder, release_retained, view, err);
}

const char *view_global_name(const char *name) {
    size_t size = strlen(GLOBAL_PREFIX);
    return strncasecmp(name, GLOBAL_PREFIX, size) == 0 ? name + size : NULL;
}

Status session_create(const char *warehouse, size_t threads, size_t memory_limit_bytes,
                      Session **out, Error *err) {
    SCOPED(budget_release) Budget *budget = NULL;
    SCOPED(session_destroy) Session *session = NULL;
    TRY(budget_create(memory_limit_bytes, &budget, err));
    TRY(MEMORY_NEW(budget, session, err));
    session->arena.budget = budget;
    memcpy(session->database, DEFAULT_DATABASE, sizeof DEFAULT_DATABASE);
    settings_init(&session->settings, budget);
    session->runtime.batch_rows = session->settings.batch_rows;
    session->runtime.budget = TAKE(budget);
    TRY(pool_create(session->runtime.budget, threads, &session->runtime.pool, err));
    TRY(store_start(&session->runtime, err));
    TRY(store_resolve(&session->arena, warehouse, &session->catalog.warehouse, err));
    *out = TAKE(session);
    return STATUS_OK;
}

/* Closes all but the first `kept` of the logs that no statement uses. */
static void close_idle_logs(Session *session, size_t kept) {
    size_t idle = 0;
    for (CachedLog **link = &session->logs; *link;) {
        CachedLog *cached = *link;
        if (cached->users || ++idle <= kept) {
            link = &cached->next;
            continue;
        }
        *link = cached->next;
        delta_log_close(&cached->log);
        memory_free(&cached);
    }
}

void session_destroy(Session **session) {
    Session *ended = TAKE(*session);
    if (!ended)
        return;
    while (ended->views)
        session_drop_view(ended, ended->views->name);
    session_drop_functions(ended);
    close_idle_logs(ended, 0);
    settings_release(&ended->settings);
    arena_release(&ended->arena);
    store_stop(ended->runtime.budget);
    pool_destroy(&ended->runtime.pool);
    budget_release(&ended->runtime.budget);
    memory_free(&ended);
}

/* The link that has the view, or where it would go. */
static View **link_in(const Session *session, bool is_global, const char *name) {
    View **link = (View **)&session->views;
    for (uint64_t path = name_hash(name); *link; path <<= 1) {
        const char *global = view_global_name((*link)->name);
        if (is_global == (global != NULL) && name_equals(global ? global : (*link)->name, name))
            break;
        link = &(*link)->children[path >> 63];
    }
    return link;
}

static View **link_of(const Session *session, const char *name) {
    const char *global = view_global_name(name);
    return link_in(session, global != NULL, global ? global : name);
}

View *session_find_view(const Session *session, const char *name) {
    return *link_of(session, name);
}

View *session_find_view_in(const Session *session, bool is_global, const char *name) {
    return *link_in(session, is_global, name);
}

static Status list_views(const View *view, Arena *arena, Names *out, Error *err) {
    for (; view; view = view->children[0]) {
        const char *name;
        TRY(name_lower(arena, view->name, &name, err));
        TRY(LIST_PUSH(arena, *out, name, err));
        TRY(list_views(view->children[1], arena, out, err));
    }
    return STATUS_OK;
}

Status session_list_views(const Session *session, Arena *arena, Names *out, Error *err) {
    return list_views(session->views, arena, out, err);
}

void session_take_view(Session *session, View **view) {
    session_drop_view(session, (*view)->name);
    View **link = link_of(session, (*view)->name);
    *link = TAKE(*view);
}

/* Any leaf below the view may take its place, as their paths begin alike. */
bool session_drop_view(Session *session, const char *name) {
    View **link = link_of(session, name), **leaf = link, *view = *link;
    if (!view)
        return false;
    while ((*leaf)->children[0] || (*leaf)->children[1])
        leaf = &(*leaf)->children[!(*leaf)->children[0]];
    View *heir = TAKE(*leaf);
    if (heir != view) {
        for (size_t side = 0; side < 2; side++)
            heir->children[side] = TAKE(view->children[side]);
        *link = heir;
    }
    view_release(&view);
    return true;
}

static CachedLog *unlink_log(Session *session, const char *location) {
    for (CachedLog **link = &session->logs; *link; link = &(*link)->next) {
        CachedLog *cached = *link;
        if (strcmp(delta_log_path(cached->log), location) == 0) {
            *link = cached->next;
            return cached;
        }
    }
    return NULL;
}

static void stop_using(void *cached) {
    ((CachedLog *)cached)->users--;
}

Status session_open_log(Session *session, const char *location, Arena *holder, DeltaLog **out,
                        Error *err) {
    CachedLog *cached = unlink_log(session, location);
    if (!cached) {
        close_idle_logs(session, IDLE_LOGS - 1);
        SCOPED(memory_free) CachedLog *made = NULL;
        TRY(MEMORY_NEW(session->runtime.budget, made, err));
        TRY(delta_log_open(&session->runtime, location, &made->log, err));
        cached = TAKE(made);
    }
    cached->next = session->logs;
    session->logs = cached;
    cached->users++;
    *out = cached->log;
    return arena_defer(holder, stop_using, cached, err);
}
