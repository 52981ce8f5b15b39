#include "trial.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/budget_sharing.h"
#include "column/compare.h"
#include "disk.h"
#include "server.h"
#include "store/remote/client.h"
#include "support.h"

enum { MOST_DESCRIPTORS = 64, MOST_SESSIONS = 16, SMALL_MEMORY_BYTES = 16 << 20 };

/* In memory, since the trials make and delete thousands of files. */
static char folder[] = "/dev/shm/silt-faults-XXXXXX";

static struct {
    const Trial *trial;
    char place[64], warehouse[80];
    Text old, new, output;
    uint64_t old_tree, tree_hash;
    long changes, change_stride;
    char when[sizeof(silt_error) + 128];
} now;

/* ---- Running without leaks ---- */

/* A block of each session's budget, which keeps that alive to be looked at. */
static struct {
    struct Anchor {
        Budget *budget;
        void *block;
    } items[MOST_SESSIONS];
    size_t count;
} anchors;

static void anchor_budget(Budget *budget) {
    CallKind kind = atomic_exchange(&faults.kind, CALL_NONE);
    assert_true(anchors.count < MOST_SESSIONS);
    struct Anchor *anchor = &anchors.items[anchors.count++];
    anchor->budget = budget;
    assert_int_equal(memory_allocate(budget, 0, 1, &anchor->block, &(Error){0}), STATUS_OK);
    faults.kind = kind;
}

/* From the newest, since the first of those that share a limit counts the blocks of all. */
static bool drop_anchors(size_t kept) {
    bool leaks = false;
    while (anchors.count > kept) {
        struct Anchor *anchor = &anchors.items[--anchors.count];
        leaks |= !budget_is_part(anchor->budget) &&
                 budget_used_bytes(anchor->budget) > 2 * MEMORY_PADDING;
        memory_free(&anchor->block);
    }
    return leaks;
}

static size_t count_descriptors(void) {
    size_t count = 0;
    for (int descriptor = 0; descriptor < MOST_DESCRIPTORS; descriptor++)
        count += fcntl(descriptor, F_GETFD) != -1;
    return count;
}

/* In a session of its own, which must leave no memory and no descriptor behind. */
static silt_status run(Action *action, Use use, CallKind failing, size_t threads) {
    size_t descriptors = count_descriptors(), outer_sessions = anchors.count;
    silt_options options = {now.warehouse, threads, now.trial->spills ? SMALL_MEMORY_BYTES : 0};
    faults.after_budget = anchor_budget;
    use.place = now.place;
    assert_int_equal(silt_open(&options, &use.session, use.error), SILT_OK);
    assert_int_equal(silt_set(use.session, "silt.store.attempts", "2", use.error), SILT_OK);
    faults.kind = failing;
    silt_status status = action ? action(&use) : run_script(&use);
    silt_close(use.session);
    server_settle();
    faults.kind = CALL_NONE;
    faults.after_budget = NULL;
    if (drop_anchors(outer_sessions) || (!faults.after_sync && count_descriptors() != descriptors))
        fail_msg("%s, %s: it leaks after [%s] %s", now.trial->name, now.when,
                 use.error->error_class, use.error->message);
    return status;
}

static Text run_well(Action *action, const char *text) {
    Text output = {0};
    silt_error error = {0};
    if (run(action, (Use){.text = text, .output = &output, .error = &error}, CALL_NONE, 1))
        fail_msg("%s, %s: [%s] %s", now.trial->name, now.when, error.error_class, error.message);
    return output;
}

/* ---- States ---- */

static Text observe(void) {
    const char *text = now.trial->observation;
    Text state = {0};
    silt_error error = {0};
    Use use = {.text = text ? text : "SELECT * FROM t ORDER BY id; SHOW TBLPROPERTIES t",
               .output = &state,
               .error = &error};
    /* An empty folder is as good as none. */
    if (run(NULL, use, CALL_NONE, 1) != SILT_OK &&
        !is_among(error.error_class,
                  "PATH_NOT_FOUND DELTA_MISSING_DELTA_TABLE UNABLE_TO_INFER_SCHEMA"))
        strncat(state.text, error.error_class, TEXT_BYTES - 1 - strlen(state.text));
    return state;
}

static bool is_same(const Text *a, const Text *b) {
    return strcmp(a->text, b->text) == 0;
}

static void expect_state(bool may_be_old, bool may_be_new) {
    Text state = observe();
    bool is_old = is_same(&state, &now.old), is_new = is_same(&state, &now.new);
    bool is_between = may_be_old && now.trial->has_steps && strchr(state.text, '\n');
    if (!(may_be_old && is_old) && !(may_be_new && is_new) && !is_between)
        fail_msg("%s, %s: the state is %s\n%s", now.trial->name, now.when,
                 is_old   ? "the old one"
                 : is_new ? "the new one"
                          : "neither",
                 state.text);
}

static void resume(void) {
    if (!now.trial->resumes)
        return;
    strncat(now.when, ", run again", sizeof now.when - 1 - strlen(now.when));
    run_well(now.trial->action, now.trial->statement);
    expect_state(false, true);
}

static int hash_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)walk;
    now.tree_hash += hash_bytes(path, strlen(path)) * (kind == FTW_F ? info->st_size + 1U : 1U);
    return 0;
}

static uint64_t hash_tree(void) {
    now.tree_hash = 0;
    assert_int_equal(nftw(".", hash_entry, 16, FTW_PHYS), 0);
    return now.tree_hash;
}

static void remove_work(void) {
    assert_int_equal(chdir(folder), 0);
    nftw("work", remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void restore_work(void) {
    remove_work();
    disk_write_image("work", false);
    assert_int_equal(chdir("work"), 0);
}

bool trials_start(void) {
    server_start();
    return mkdtemp(folder);
}

bool trials_stop(void) {
    disk_stop();
    return nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0;
}

void trial_begin(const Trial *trial, bool is_remote) {
    now.trial = trial;
    snprintf(now.place, sizeof now.place, is_remote ? SERVER_ROOT : "%s/work", folder);
    snprintf(now.warehouse, sizeof now.warehouse, "%s/warehouse", now.place);
    snprintf(now.when, sizeof now.when, "with no fault");
    faults = (Faults){0};
    disk_stop();
    remove_work();
    assert_int_equal(mkdir("work", 0777) || chdir("work") || mkdir("bucket", 0777), 0);
    run_well(NULL, trial->setup);
    if (trial->prepare)
        run_well(trial->prepare, trial->statement);
    if (trial->more_setup)
        run_well(NULL, trial->more_setup);
    now.old = observe();
    now.old_tree = hash_tree();
    disk_start(".");
    now.output = run_well(trial->action, trial->statement);
    now.new = observe();
    /* An observation that always fails would prove nothing. */
    if (hash_tree() != now.old_tree && !strchr(now.old.text, '\n') && !strchr(now.new.text, '\n'))
        fail_msg("%s cannot be observed: %s", trial->name, now.new.text);
    restore_work();
}

/* ---- Calls that fail ---- */

static bool names_cause(CallKind kind, const silt_error *error) {
    if (kind == CALL_REQUEST)
        return is_among(error->error_class,
                        "IO_ERROR ACCESS_DENIED DELTA_FEATURE_DROP_CHECKPOINT_FAILED");
    return strstr(error->message, kind == CALL_SYSTEM ? "Input/output error" : "memory");
}

static void describe_fault(CallKind kind, size_t threads) {
    static const char *const SPELLS[] = {"once", "and all later", "and its retries"};
    static const char *const HARMS[] = {" refused", " busy", " cut", " unanswered"};
    snprintf(now.when, sizeof now.when, "in %s on %zu threads, call %ld %s%s", now.place, threads,
             (long)faults.calls_left, SPELLS[faults.spell],
             kind == CALL_REQUEST ? HARMS[faults.harm] : "");
}

bool trial_run_failing(CallKind kind, size_t threads) {
    const Trial *trial = now.trial;
    silt_error error = {0};
    Text output = {0};
    /* A change has succeeded once its call returns, whatever happens to its counts. */
    bool is_change = !is_same(&now.old, &now.new);
    Use use = {.text = trial->statement, .output = is_change ? NULL : &output, .error = &error};
    describe_fault(kind, threads);
    bool has_failed = run(trial->action, use, kind, threads) != SILT_OK;
    size_t used = strlen(now.when);
    snprintf(now.when + used, sizeof now.when - used, ", [%s] %s", error.error_class,
             error.message);

    bool is_unknown = is_among(error.error_class, "COMMIT_OUTCOME_UNKNOWN");
    bool is_changed = hash_tree() != now.old_tree;
    if (has_failed && !names_cause(kind, &error) && !is_unknown)
        fail_msg("%s, %s: that is not the cause", trial->name, now.when);
    if (has_failed && kind == CALL_REQUEST && faults.spell == SPELL_ONCE &&
        faults.harm != HARM_REFUSED)
        fail_msg("%s, %s: it was not tried again", trial->name, now.when);
    if (!has_failed && !is_changed && !trial->has_times && !is_same(&output, &now.output))
        fail_msg("%s, %s: the rows are wrong\n%s", trial->name, now.when, output.text);
    if (is_changed || !has_failed)
        expect_state(has_failed, !has_failed || is_unknown);
    if (is_changed) {
        resume();
        restore_work();
    }
    return faults.has_struck;
}

/* ---- Power that fails ---- */

/* An image takes the place of `work` for a while, since a checkpoint names files by their paths. */
static void check_images(bool may_be_old) {
    Faults outer = faults;
    faults = (Faults){0};
    assert_int_equal(chdir(folder) || rename("work", "running"), 0);
    for (int keeps_names = 0; keeps_names < 2; keeps_names++) {
        snprintf(now.when, sizeof now.when, "%s lost %s the end",
                 keeps_names ? "unsynced contents" : "all unsynced", may_be_old ? "before" : "at");
        disk_write_image("work", keeps_names);
        assert_int_equal(chdir("work"), 0);
        expect_state(may_be_old, true);
        resume();
        remove_work();
    }
    assert_int_equal(rename("running", "work") || chdir("work"), 0);
    faults = outer;
}

static void lose_power(void) {
    if (++now.changes % now.change_stride == 0)
        check_images(true);
}

void trial_run_losing_power(long stride) {
    now.change_stride = stride;
    disk_stop();
    disk_start(".");
    faults = (Faults){.before_change = lose_power, .after_sync = disk_note_sync};
    run_well(now.trial->action, now.trial->statement);
    faults.before_change = NULL;
    check_images(false);
}
