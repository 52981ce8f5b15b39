/* Case-blind comparison and lookup of UTF-8 names. */
#include "base/name.h"

#include <ctype.h>
#include <utf8proc.h>

typedef struct NameSlot {
    const char *name;
    size_t position;
} NameSlot;

/* The next character in lower case. A byte that is not UTF-8 stands for itself, negated. */
static int32_t next_lower(const char **cursor) {
    uint8_t byte = (uint8_t) * *cursor;
    int32_t character = byte;
    utf8proc_ssize_t size =
        byte < 0x80 ? 1 : utf8proc_iterate((const uint8_t *)*cursor, -1, &character);
    *cursor += size > 0 ? size : 1;
    if (byte < 0x80)
        return byte >= 'A' && byte <= 'Z' ? byte + ('a' - 'A') : byte;
    return size > 0 ? utf8proc_tolower(character) : -byte;
}

bool name_equals(const char *a, const char *b) {
    while (*a && *b)
        if (next_lower(&a) != next_lower(&b))
            return false;
    return *a == *b;
}

Status name_lower(Arena *arena, const char *name, const char **out, Error *err) {
    uint8_t *lower; /* a lower-case letter is at most one byte longer than its capital */
    TRY(ARENA_ARRAY(arena, lower, 2 * strlen(name) + 1, err));
    *out = (const char *)lower;
    while (*name) {
        int32_t character = next_lower(&name);
        if (character < 0)
            *lower++ = (uint8_t)-character;
        else
            lower += utf8proc_encode_char(character, lower);
    }
    return STATUS_OK;
}

size_t name_distance(const char *a, const char *b) {
    enum { COMPARED_CHARACTERS = 64 };
    int32_t letters[COMPARED_CHARACTERS];
    size_t costs[COMPARED_CHARACTERS + 1] = {0};
    size_t length = 0;
    for (; *b && length < COMPARED_CHARACTERS; length++) {
        letters[length] = next_lower(&b);
        costs[length + 1] = length + 1;
    }
    for (size_t i = 0; *a && i < COMPARED_CHARACTERS; i++) {
        int32_t letter = next_lower(&a);
        size_t diagonal = costs[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replace = diagonal + (letter != letters[j - 1]);
            diagonal = costs[j];
            costs[j] = MIN(replace, MIN(costs[j], costs[j - 1]) + 1);
        }
    }
    return costs[length];
}

uint64_t name_hash(const char *name) {
    uint64_t hash = 0;
    while (*name)
        hash = (hash + (uint32_t)next_lower(&name)) * 0x9e3779b97f4a7c15U;
    return hash;
}

static NameSlot *slot_for(const NameIndex *index, const char *name) {
    for (size_t probe = name_hash(name) >> 32;; probe++) {
        NameSlot *slot = &index->slots[probe & (index->slot_count - 1)];
        if (!slot->name || name_equals(slot->name, name))
            return slot;
    }
}

Status name_index_add(Arena *arena, NameIndex *index, const char *name, size_t position,
                      Error *err) {
    if (2 * index->count >= index->slot_count) {
        NameIndex grown = {.slot_count = MAX(index->slot_count * 2, (size_t)16),
                           .count = index->count};
        TRY(ARENA_ARRAY(arena, grown.slots, grown.slot_count, err));
        for (size_t i = 0; i < index->slot_count; i++)
            if (index->slots[i].name)
                *slot_for(&grown, index->slots[i].name) = index->slots[i];
        *index = grown;
    }
    NameSlot *slot = slot_for(index, name);
    if (!slot->name) {
        *slot = (NameSlot){name, position};
        index->count++;
    }
    return STATUS_OK;
}

bool name_index_find(const NameIndex *index, const char *name, size_t *position) {
    const NameSlot *slot = index->count ? slot_for(index, name) : NULL;
    if (!slot || !slot->name)
        return false;
    *position = slot->position;
    return true;
}

static bool is_like_one(const char *name, const char *pattern, const char *end) {
    const char *after_star = NULL, *resume = NULL;
    while (*name) {
        if (pattern < end && *pattern == '*') {
            after_star = ++pattern;
            resume = name;
        } else if (pattern < end && strncasecmp(pattern, name, 1) == 0) {
            pattern++, name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++resume;
        } else {
            return false;
        }
    }
    return pattern + strspn(pattern, "*") >= end;
}

bool name_is_like(const char *name, const char *patterns) {
    for (const char *start = patterns ? patterns : "*"; start; start = strchr(start, '|')) {
        start += strspn(start, "| ");
        if (is_like_one(name, start, start + strcspn(start, "| ")))
            return true;
    }
    return false;
}

bool names_overlap(Names a, Names b) {
    for (size_t i = 0; i < a.count && i < b.count; i++)
        if (!name_equals(a.items[i], b.items[i]))
            return false;
    return true;
}

Status name_print(const char *name, Bytes *out, Error *err) {
    bool is_plain = *name && !isdigit((unsigned char)*name);
    for (const char *c = name; *c; c++)
        is_plain &= *c == '_' || (isascii(*c) && isalnum((unsigned char)*c));
    if (is_plain)
        return bytes_append_text(out, name, err);
    TRY(bytes_append_byte(out, '`', err));
    for (const char *c = name; *c; c++)
        TRY(*c == '`' ? bytes_append_text(out, "``", err) : bytes_append(out, c, 1, err));
    return bytes_append_byte(out, '`', err);
}
