/* Shows where an error is:
 *
 *   SELECT nmae FROM people
 *          ^
 */
#include "place.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "secrets.h"
#include "text.h"

/* In characters: a long line is cut to these around the place. */
enum { MOST_BEFORE = 40, MOST_AFTER = 30 };

typedef struct Place {
    char *mention; /* in the message */
    unsigned long line, column;
} Place;

static bool find_place(silt_error *error, Place *out) {
    char *end = out->mention = strrchr(error->message, ';');
    if (!end || !starts_with(end, "; line "))
        return false;
    out->line = strtoul(end + strlen("; line "), &end, 10);
    if (!starts_with(end, " pos "))
        return false;
    out->column = strtoul(end + strlen(" pos "), &end, 10);
    return !*end;
}

void place_forget(silt_error *error) {
    Place place;
    if (find_place(error, &place))
        *place.mention = '\0';
}

/* It stops at the line's end. */
static const char *skip_characters(const char *at, size_t count) {
    for (; count && *at && *at != '\n'; count--) {
        while (continues_character(*++at)) {
        }
    }
    return at;
}

/* With a blank for each control character, so that the caret lines up. */
static char *printable(const char *start, const char *end) {
    char *text = text_format("%.*s", (int)(end - start), start);
    for (char *at = text; *at; at++) {
        if ((unsigned char)*at < ' ' || *at == 0x7F)
            *at = ' ';
    }
    return text;
}

static int terminal_columns(const char *text) {
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0), before = uselocale(utf8);
    wchar_t *wide = text_allocate((strlen(text) + 1) * sizeof *wide);
    size_t count = mbstowcs(wide, text, strlen(text));
    int width = count == (size_t)-1 ? -1 : wcswidth(wide, count);
    uselocale(before);
    if (utf8)
        freelocale(utf8);
    return width < 0 ? (int)strlen(text) : width;
}

void place_point_at(const silt_script *script, silt_error *error) {
    Place place;
    if (!find_place(error, &place) || place.line <= script->line)
        return;
    size_t size = silt_statement_size(script->text, script->size);
    const char *line = text_format("%.*s", (int)(size ? size : script->size), script->text);
    if (may_hold_secret(line))
        return;
    for (unsigned long number = script->line + 1; line && number < place.line; number++)
        line = strchr(line, '\n') ? strchr(line, '\n') + 1 : NULL;
    size_t passed = place.line == script->line + 1 ? script->column : 0;
    if (!line || place.column < passed)
        return;
    size_t column = place.column - passed;
    const char *start = skip_characters(line, column > MOST_BEFORE ? column - MOST_BEFORE : 0);
    const char *at = skip_characters(line, column), *end = skip_characters(at, MOST_AFTER);
    const char *before = text_format("%s%s", start > line ? "..." : "", printable(start, at));
    const char *excerpt =
        text_format("\n  %s%s%s\n  %*s^", before, printable(at, end),
                    *end && *end != '\n' ? "..." : "", terminal_columns(before), "");
    size_t used = strlen(error->message);
    if (used + strlen(excerpt) < sizeof error->message)
        memcpy(error->message + used, excerpt, strlen(excerpt) + 1);
}
