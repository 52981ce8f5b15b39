/* libedit is loaded when the shell opens, since linking it would slow every other command. */
#include "editor.h"

#include <dlfcn.h>
#include <histedit.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "program.h"
#include "secrets.h"
#include "suggest.h"

enum { HISTORY_ENTRIES = 2000, MOST_LISTED = 100 };

#define FUNCTIONS(X)                                                                               \
    X(el_init)                                                                                     \
    X(el_end)                                                                                      \
    X(el_set)                                                                                      \
    X(el_source)                                                                                   \
    X(el_gets)                                                                                     \
    X(el_line)                                                                                     \
    X(el_insertstr) X(el_deletestr) X(el_resize) X(history_init) X(history_end) X(history)
#define MEMBER(function) __typeof__(function) *function;
static struct { FUNCTIONS(MEMBER) } libedit;

static EditLine *editor;
static History *entries;
static const char *pending_text = "";

static bool load_library(void) {
    /* A portable wheel carries its own copy, as packaging/anchor.c explains. */
    void *library = dlopen("$ORIGIN/anchor-libedit.so.2", RTLD_NOW);
    if (!library)
        library = dlopen("libedit.so.2", RTLD_NOW);
    bool found = library;
#define LOAD(function) found = found && (libedit.function = dlsym(library, #function));
    FUNCTIONS(LOAD)
    return found;
}

/* ---- History ---- */

/* NULL if there is none to keep, as with SILT_HISTORY=/dev/null. */
static const char *history_path(void) {
    const char *path = getenv("SILT_HISTORY"), *home = getenv("HOME");
    if (!path && home)
        path = text_format("%s/.silt_history", home);
    struct stat info;
    return path && *path && (stat(path, &info) != 0 || S_ISREG(info.st_mode)) ? path : NULL;
}

static History *load_history(void) {
    History *loaded = must_have(libedit.history_init());
    HistEvent event;
    libedit.history(loaded, &event, H_SETSIZE, HISTORY_ENTRIES);
    libedit.history(loaded, &event, H_SETUNIQUE, 1);
    if (history_path())
        libedit.history(loaded, &event, H_LOAD, history_path());
    return loaded;
}

/* The file is read again, so that shells side by side keep each other's entries. libedit makes it
 * readable by its owner only. */
void editor_remember(const char *entry) {
    HistEvent event;
    libedit.history(entries, &event, H_ENTER, entry);
    if (!history_path() || may_hold_secret(entry))
        return;
    History *saved = load_history();
    libedit.history(saved, &event, H_ENTER, entry);
    libedit.history(saved, &event, H_SAVE, history_path());
    libedit.history_end(saved);
}

/* ---- Completion ---- */

static size_t common_start(Words words) {
    const char *first = words.items[0];
    size_t size = strlen(first);
    for (size_t index = 1; index < words.count; index++) {
        while (strncasecmp(first, words.items[index], size) != 0)
            size--;
    }
    while (size && continues_character(first[size]))
        size--;
    return size;
}

static void list_words(Words words) {
    size_t shown = words.count < MOST_LISTED ? words.count : MOST_LISTED, width = 1;
    for (size_t index = 0; index < shown; index++)
        width = strlen(words.items[index]) + 2 > width ? strlen(words.items[index]) + 2 : width;
    size_t columns = (terminal_width(STDOUT_FILENO) - 1) / width;
    for (size_t index = 0; index < shown; index++) {
        const char *cell = text_format("%s%-*s", !columns || index % columns == 0 ? "\n" : "",
                                       (int)width, words.items[index]);
        print_escaped(stdout, cell, strlen(cell));
    }
    if (shown < words.count)
        printf("\n(and %zu more)", words.count - shown);
    putchar('\n');
    fflush(stdout);
}

static unsigned char complete(EditLine *line_editor, int key) {
    (void)key;
    const LineInfo *line = libedit.el_line(line_editor);
    const char *before =
        text_format("%s%.*s", pending_text, (int)(line->cursor - line->buffer), line->buffer);
    Suggestions found =
        suggest(before, text_format("%.*s", (int)(line->lastchar - line->cursor), line->cursor));
    if (found.wants_tab)
        return libedit.el_insertstr(line_editor, "\t") == 0 ? CC_REFRESH : CC_ERROR;
    if (!found.words.count)
        return CC_ERROR;
    size_t size = common_start(found.words);
    if (found.words.count > 1 && size <= strlen(found.typed)) {
        list_words(found.words);
        return CC_REDISPLAY;
    }
    int characters = 0;
    for (const char *byte = found.typed; *byte; byte++)
        characters += !continues_character(*byte);
    libedit.el_deletestr(line_editor, characters);
    libedit.el_insertstr(line_editor, text_format("%.*s", (int)size, found.words.items[0]));
    return CC_REFRESH;
}

/* ---- Lines ---- */

static const char *prompt(EditLine *line_editor) {
    (void)line_editor;
    return *pending_text ? "  ... " : "silt> ";
}

silt_status editor_open(silt_error *error) {
    if (!load_library())
        return fail(error, "LIBRARY_NOT_FOUND", "the shell needs libedit (Debian's libedit2): %s",
                    dlerror());
    /* Statements are UTF-8, whatever the environment says. */
    setlocale(LC_CTYPE, "C.UTF-8");
    editor = must_have(libedit.el_init("silt", stdin, stdout, stderr));
    entries = load_history();
    libedit.el_set(editor, EL_EDITOR, "emacs");
    libedit.el_set(editor, EL_SIGNAL, 1);
    libedit.el_set(editor, EL_PROMPT, prompt);
    libedit.el_set(editor, EL_HIST, libedit.history, entries);
    libedit.el_set(editor, EL_ADDFN, "silt-complete", "Complete a name or a keyword", complete);
    static const char *const KEYS[][2] = {
        {"^I", "silt-complete"},       {"^R", "em-inc-search-prev"},
        {"^W", "ed-delete-prev-word"}, {"\\e[3~", "ed-delete-next-char"},
        {"\\e[1~", "ed-move-to-beg"},  {"\\e[4~", "ed-move-to-end"},
        {"\\e[1;5D", "ed-prev-word"},  {"\\e[1;5C", "em-next-word"}};
    for (size_t index = 0; index < COUNT_OF(KEYS); index++)
        libedit.el_set(editor, EL_BIND, KEYS[index][0], KEYS[index][1], NULL);
    libedit.el_source(editor, NULL);
    return SILT_OK;
}

void editor_close(void) {
    libedit.el_end(editor);
    libedit.history_end(entries);
}

const char *editor_read(const char *pending) {
    int size;
    pending_text = pending;
    libedit.el_resize(editor);
    /* Before the prompt, or the terminal would itself act on the first keys. */
    libedit.el_set(editor, EL_PREP_TERM, 1);
    const char *line = libedit.el_gets(editor, &size);
    return size > 0 && !stop_signal ? line : NULL;
}
