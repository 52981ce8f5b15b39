/* Follows paths, wrapping and flattening the matches of wildcards as Hive and Spark do. */
#include "formats/json/json_path.h"

#include "formats/json/json_tree.h"

typedef enum StepKind { STEP_NAME, STEP_INDEX, STEP_EVERY } StepKind;

typedef struct JsonStep {
    StepKind kind;
    Slice name;
    uint64_t index;
} JsonStep;

static Slice take_name(Slice *rest, const char stops[static 2]) {
    while (slice_take(rest, SLICE(" ")))
        continue;
    Slice name = {rest->data, 0};
    while (name.size < rest->size && !memchr(stops, rest->data[name.size], 2))
        name.size++;
    *rest = slice_from(*rest, name.size);
    return name;
}

static bool read_step(Slice *rest, JsonStep *out) {
    *out = (JsonStep){STEP_NAME, SLICE(""), 0};
    if (slice_take(rest, SLICE("[*]"))) {
        out->kind = STEP_EVERY;
        return true;
    }
    if (slice_take(rest, SLICE("['"))) {
        out->name = take_name(rest, "'?");
        return out->name.size && slice_take(rest, SLICE("']"));
    }
    if (slice_take(rest, SLICE("."))) {
        out->name = take_name(rest, ".[");
        return out->name.size && !slice_starts_with(out->name, SLICE("*"));
    }
    if (!slice_take(rest, SLICE("[")))
        return false;
    Slice digits = take_name(rest, "]]");
    out->kind = STEP_INDEX;
    for (size_t i = 0; i < digits.size; i++) {
        if (digits.data[i] < '0' || digits.data[i] > '9')
            return false;
        out->index = MIN(out->index * 10 + (digits.data[i] - '0'), UINT32_MAX);
    }
    return digits.size && slice_take(rest, SLICE("]"));
}

void json_query_release(JsonQuery *query) {
    memory_free(&query->path);
    memory_free(&query->steps);
}

static Status compile(JsonQuery *query, Slice path, Error *err) {
    if (query->path && slice_equals(path, (Slice){query->path, query->path_size}))
        return STATUS_OK;
    json_query_release(query);
    TRY(MEMORY_ARRAY(query->budget, query->steps, path.size / 2 + 1, err));
    TRY(MEMORY_ARRAY(query->budget, query->path, path.size, err));
    Slice rest = {memcpy(query->path, path.data, path.size), path.size};
    query->path_size = path.size;
    query->is_valid = slice_take(&rest, SLICE("$"));
    for (query->step_count = 0; query->is_valid && rest.size; query->step_count++)
        query->is_valid = read_step(&rest, &query->steps[query->step_count]);
    return STATUS_OK;
}

typedef enum Style { STYLE_RAW, STYLE_QUOTED, STYLE_FLAT } Style;

typedef struct Walk {
    const JsonStep *end;
    Bytes *out;
    Error *err;
    bool after_value; /* so that the next needs a comma */
} Walk;

static Status start_value(Walk *walk, const char *opening) {
    if (walk->after_value)
        TRY(bytes_append_byte(walk->out, ',', walk->err));
    walk->after_value = !*opening;
    return bytes_append_text(walk->out, opening, walk->err);
}

static Status follow(Walk *walk, const Json *node, const JsonStep *step, Style style,
                     size_t *matches);

/* Adds to `*matches` how many of the elements had any. */
static Status follow_each(Walk *walk, const Json *array, const JsonStep *step, Style style,
                          size_t *matches) {
    FOR_EACH_JSON (element, array) {
        size_t found = 0;
        TRY(follow(walk, element, step, style, &found));
        *matches += found > 0;
    }
    return STATUS_OK;
}

/* The outermost wildcard puts no brackets around a single match, and shows nothing for none. */
static Status follow_every(Walk *walk, const Json *array, const JsonStep *step, Style style,
                           size_t *matches) {
    Bytes *out = walk->out;
    Walk before = *walk;
    size_t start = out->size, found = 0;
    bool is_double = step + 1 < walk->end && step[1].kind == STEP_EVERY;
    TRY(start_value(walk, "["));
    size_t bracket = out->size - 1;
    TRY(follow_each(walk, array, step + 1 + is_double,
                    is_double || style == STYLE_FLAT ? STYLE_FLAT : STYLE_QUOTED, &found));
    *matches += found;
    walk->after_value = true;
    if (is_double || style == STYLE_QUOTED || found > 1)
        return bytes_append_byte(out, ']', walk->err);
    if (found) {
        memmove(out->data + bracket, out->data + bracket + 1, --out->size - bracket);
    } else {
        out->size = start;
        *walk = before;
    }
    return STATUS_OK;
}

static Status follow(Walk *walk, const Json *node, const JsonStep *step, Style style,
                     size_t *matches) {
    if (step == walk->end) {
        if (style == STYLE_FLAT && node->kind == JSON_ARRAY)
            return follow_each(walk, node, step, style, matches);
        ++*matches;
        TRY(start_value(walk, ""));
        return style == STYLE_RAW && node->kind == JSON_STRING
                   ? bytes_append_slice(walk->out, node->text, walk->err)
                   : json_reprint_tree(node, walk->out, walk->err);
    }
    if (node->kind != (step->kind == STEP_NAME ? JSON_OBJECT : JSON_ARRAY))
        return STATUS_OK;
    if (step->kind == STEP_EVERY)
        return follow_every(walk, node, step, style, matches);
    if (step->kind == STEP_INDEX && step + 1 < walk->end && step[1].kind == STEP_EVERY)
        style = STYLE_QUOTED;
    uint64_t index = 0;
    size_t before = *matches;
    FOR_EACH_JSON (child, node) {
        if (step->kind == STEP_INDEX
                ? index++ == step->index
                : child->kind != JSON_NULL && slice_equals(child->key, step->name))
            TRY(follow(walk, child, step + 1, style, matches));
        if (*matches > before)
            break;
    }
    return STATUS_OK;
}

Status json_query_run(JsonQuery *query, Slice path, const Json *root, Bytes *out, bool *found,
                      Error *err) {
    size_t matches = 0;
    TRY(compile(query, path, err));
    Walk walk = {query->steps + query->step_count, out, err, false};
    if (query->is_valid && root)
        TRY(follow(&walk, root, query->steps, STYLE_RAW, &matches));
    *found = matches > 0;
    return STATUS_OK;
}
