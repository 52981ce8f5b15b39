/* Offsets as a sorted list, and as JSON. */
#include "table/kafka/offsets.h"

#include <inttypes.h>
#include <stdlib.h>

#include "column/text.h"
#include "formats/json/json_tree.h"

static int compare_partitions(const void *left, const void *right) {
    const KafkaOffset *a = left, *b = right;
    int order = strcmp(a->topic, b->topic);
    return order ? order : (a->partition > b->partition) - (a->partition < b->partition);
}

void kafka_offsets_sort(KafkaOffsets *offsets) {
    if (!offsets->count)
        return;
    qsort(offsets->items, offsets->count, sizeof *offsets->items, compare_partitions);
    size_t last = 0; /* a topic may have been named twice */
    for (size_t i = 1; i < offsets->count; i++)
        if (compare_partitions(&offsets->items[last], &offsets->items[i]) != 0)
            offsets->items[++last] = offsets->items[i];
    offsets->count = last + 1;
}

KafkaOffset *kafka_offsets_find(KafkaOffsets offsets, const KafkaOffset *like) {
    return offsets.count
               ? bsearch(like, offsets.items, offsets.count, sizeof *like, compare_partitions)
               : NULL;
}

static bool parse_entry(const Json *node, bool is_assignment, KafkaOffset *out) {
    Value partition;
    if (!text_parse(type_simple(TYPE_INT), is_assignment ? node->text : node->key, NULL,
                    &partition))
        return false;
    out->partition = (int32_t)partition.integer;
    out->offset = json_integer(node, INT64_MIN);
    return out->partition >= 0 && out->offset >= KAFKA_EARLIEST;
}

Status kafka_offsets_parse(Arena *arena, const char *text, const char *what, bool is_assignment,
                           KafkaOffsets *out, Error *err) {
    SCOPED(json_parser_release) JsonParser parser = {.budget = arena->budget};
    const Json *root = NULL;
    Slice padded;
    TRY(arena_copy(arena, slice_of(text), &padded, err));
    StatusCode status = json_parse(&parser, padded, &root, err);
    if (status != STATUS_OK && !error_is_from_data(err))
        return STATUS_FAILED;
    bool is_valid = status == STATUS_OK && root->kind == JSON_OBJECT;
    *out = (KafkaOffsets){0};
    FOR_EACH_JSON (topic, is_valid ? root : NULL) {
        KafkaOffset entry = {0};
        TRY(arena_text(arena, topic->key, &entry.topic, err));
        is_valid &= topic->kind == (is_assignment ? JSON_ARRAY : JSON_OBJECT);
        FOR_EACH_JSON (node, topic) {
            is_valid &= node->kind == JSON_NUMBER && parse_entry(node, is_assignment, &entry);
            TRY(LIST_PUSH(arena, *out, entry, err));
        }
    }
    if (!is_valid)
        return error_set(err, ERR_INVALID_OPTIONS, "%s must look like %s, but is %.*s", what,
                         is_assignment ? "{\"topic\":[0,1]}" : "{\"topic\":{\"0\":23,\"1\":42}}",
                         SLICE_ARGS(padded));
    kafka_offsets_sort(out);
    return STATUS_OK;
}

Status kafka_offsets_print(Arena *arena, KafkaOffsets offsets, const char **out, Error *err) {
    SCOPED(bytes_release) Bytes text = {.budget = arena->budget};
    const char *topic = NULL;
    TRY(bytes_append_text(&text, "{", err));
    FOR_EACH (entry, offsets) {
        bool is_same = topic && strcmp(topic, entry->topic) == 0;
        if (!is_same) {
            TRY(bytes_append_text(&text, topic ? "}," : "", err));
            TRY(json_print_string(slice_of(entry->topic), &text, err));
        }
        topic = entry->topic;
        TRY(bytes_printf(&text, err, "%s\"%d\":%" PRId64, is_same ? "," : ":{", entry->partition,
                         entry->offset));
    }
    TRY(bytes_append_text(&text, topic ? "}}" : "}", err));
    return arena_text(arena, bytes_slice(&text), out, err);
}
