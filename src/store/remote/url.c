/* The text of requests: escapes, queries and the parts of a URL. */
#include <assert.h>
#include <ctype.h>
#include <stdlib.h>

#include "store/remote/http.h"

void http_fields_add(HttpFields *fields, const char *key, const char *value) {
    Property *end = fields->items;
    while (end->key)
        end++;
    assert(end + 1 < fields->items + COUNT_OF(fields->items));
    *end = (Property){key, value};
}

const char *http_fields_get(const HttpFields *fields, const char *key) {
    FOR_EACH_FIELD (item, *fields)
        if (strcmp(item->key, key) == 0)
            return item->value;
    return NULL;
}

void http_fields_sort(HttpFields *fields) {
    HttpFields sorted = {0};
    size_t count = 0;
    FOR_EACH_FIELD (item, *fields)
        sorted.items[count++] = *item;
    properties_sort(&(Properties){.items = sorted.items, .count = count});
    *fields = sorted;
}

Status http_fields_print(const HttpFields *fields, Bytes *out, Error *err) {
    const char *separator = "";
    FOR_EACH_FIELD (item, *fields) {
        TRY(bytes_printf(out, err, "%s%s=", separator, item->key));
        TRY(url_escape(item->value, "", out, err));
        separator = "&";
    }
    return STATUS_OK;
}

Status url_escape(const char *text, const char *kept, Bytes *out, Error *err) {
    for (const uint8_t *byte = (const uint8_t *)text; *byte; byte++) {
        if ((*byte < 0x80 && isalnum(*byte)) || strchr("-._~", *byte) || strchr(kept, *byte))
            TRY(bytes_append_byte(out, *byte, err));
        else
            TRY(bytes_printf(out, err, "%%%02X", *byte));
    }
    return STATUS_OK;
}

Status url_unescape(Arena *arena, const char *text, const char **out, Error *err) {
    char *plain;
    TRY(ARENA_ARRAY(arena, plain, strlen(text) + 1, err));
    for (*out = plain; *text; text++) {
        if (*text == '%' && isxdigit((uint8_t)text[1]) && isxdigit((uint8_t)text[2])) {
            *plain++ = (char)strtol((char[]){text[1], text[2], 0}, NULL, 16);
            text += 2;
        } else {
            *plain++ = (char)(*text == '+' ? ' ' : *text);
        }
    }
    return STATUS_OK;
}

Slice url_host(const char *url) {
    const char *slashes = strstr(url, "://");
    const char *host = slashes ? slashes + strlen("://") : url;
    return (Slice){host, strcspn(host, "/?#")};
}

const char *url_path(const char *url) {
    Slice host = url_host(url);
    return host.data + host.size;
}
