/* Regular expressions, on PCRE2, and the table of the functions that match patterns. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>

#include "column/string_view_set.h"
#include "expr/functions/like.h"
#include "expr/functions/pattern.h"
#include "expr/functions/strings.h"
#include "expr/functions/support.h"
#include "expr/java_regex.h"

enum { LIMIT_BACKTRACKING_BYTES = 256 << 20 };

static void forget(Regex *regex) {
    pcre2_match_data_free(TAKE(regex->match));
    pcre2_match_context_free(TAKE(regex->limits));
    pcre2_code_free(TAKE(regex->code));
    regex->source.size = 0;
}

static void release_regexes(void *state) {
    Regex *regexes = state;
    for (size_t i = 0; i < REGEXES_PER_CALL; i++) {
        forget(&regexes[i]);
        bytes_release(&regexes[i].source);
    }
    memory_free(&regexes);
}

Status call_regexes(Call *call, Regex **out) {
    TRY(call_keep_state(call, REGEXES_PER_CALL * sizeof **out, release_regexes));
    *out = call->state;
    return STATUS_OK;
}

static Status fail_regex(Call *call, ErrorClass error_class, Slice pattern, int code) {
    PCRE2_UCHAR reason[160];
    pcre2_get_error_message(code, reason, sizeof reason);
    return error_set(call->err, code == PCRE2_ERROR_NOMEMORY ? ERR_OUT_OF_MEMORY : error_class,
                     "%s cannot use the pattern '%.*s': %s", call->function->name,
                     SLICE_ARGS(pattern), (const char *)reason);
}

/* Such as `,` or `\|`, which most splitting is by. */
static Slice literal_of(Slice pattern) {
    if (pattern.size == 2 && pattern.data[0] == '\\' && ispunct((uint8_t)pattern.data[1]))
        return slice_from(pattern, 1);
    for (size_t i = 0; i < pattern.size; i++)
        if (strchr("\\^$.|?*+()[]{}", pattern.data[i]))
            return SLICE("");
    return pattern;
}

static Status compile(Call *call, Slice pattern, Regex *regex) {
    if (regex->match && slice_equals(pattern, bytes_slice(&regex->source)))
        return STATUS_OK;
    forget(regex);
    regex->source.budget = call->budget;
    SCOPED(bytes_release) Bytes translated = {.budget = call->budget};
    TRY(java_regex_translate(pattern, &translated, call->err));
    TRY(bytes_append_slice(&regex->source, pattern, call->err));
    int code = PCRE2_ERROR_NOMEMORY;
    PCRE2_SIZE offset;
    pcre2_compile_context *settings = pcre2_compile_context_create(NULL);
    if (settings) {
        /* Java's line ends, and its \uFFFF beside \x{FFFF}. */
        pcre2_set_newline(settings, PCRE2_NEWLINE_ANYCRLF);
        bool has_u = text_find(pattern, 0, SLICE("\\u")) != NOT_FOUND;
        regex->code =
            pcre2_compile((PCRE2_SPTR)bytes_text(&translated), translated.size,
                          PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C | (has_u ? PCRE2_ALT_BSUX : 0), &code,
                          &offset, settings);
        pcre2_compile_context_free(settings);
    }
    if (!regex->code)
        return fail_regex(call, ERR_INVALID_PARAMETER_VALUE__PATTERN, pattern, code);
    regex->literal = literal_of(bytes_slice(&regex->source));
    regex->is_machine_code = !regex->literal.size && call->expr->arguments.items[1]->constant &&
                             !call->expr->constant &&
                             pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE) == 0;
    pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &regex->group_count);
    regex->limits = pcre2_match_context_create(NULL);
    if (regex->limits) {
        pcre2_set_heap_limit(regex->limits, LIMIT_BACKTRACKING_BYTES >> 10);
        regex->match = pcre2_match_data_create_from_pattern(regex->code, NULL);
    }
    return regex->match ? STATUS_OK
                        : fail_regex(call, ERR_OUT_OF_MEMORY, pattern, PCRE2_ERROR_NOMEMORY);
}

static int match(const Regex *regex, Slice text, size_t start) {
    /* The first search checks the whole text, which pcre2_jit_match would not. */
    uint32_t options = start || text_is_ascii(text) ? PCRE2_NO_UTF_CHECK : 0;
    PCRE2_SPTR subject = (PCRE2_SPTR)text.data;
    int code = (regex->is_machine_code && options ? pcre2_jit_match : pcre2_match)(
        regex->code, subject, text.size, start, options, regex->match, regex->limits);
    if (code != PCRE2_ERROR_JIT_STACKLIMIT)
        return code;
    return pcre2_match(regex->code, subject, text.size, start, options | PCRE2_NO_JIT, regex->match,
                       regex->limits);
}

Status search_next(Call *call, Search *search) {
    Regex *regex = search->regex;
    Slice text = search->text;
    search->found = false;
    if (search->next > text.size)
        return STATUS_OK;
    if (regex->literal.size) {
        ptrdiff_t found = text_find(text, search->next, regex->literal);
        search->found = found != NOT_FOUND;
        if (search->found) {
            search->start = (size_t)found;
            search->next = search->end = search->start + regex->literal.size;
        }
        return STATUS_OK;
    }
    int code = match(regex, text, search->next);
    if (code == PCRE2_ERROR_NOMATCH)
        return STATUS_OK;
    if (code < 0) {
        bool is_invalid = code <= PCRE2_ERROR_UTF8_ERR1 && code >= PCRE2_ERROR_UTF8_ERR21;
        return fail_regex(call, is_invalid ? ERR_INVALID_UTF8_STRING : ERR_LIMIT_EXCEEDED,
                          bytes_slice(&regex->source), code);
    }
    const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(regex->match);
    search->found = true;
    search->start = offsets[0];
    search->next = search->end = offsets[1];
    if (search->start == search->end)
        search->next = MAX(utf8_skip(text, search->end, 1), search->end + 1);
    return STATUS_OK;
}

Status search_start(Call *call, Regex *regex, Slice text, Slice pattern, Search *out) {
    *out = (Search){.regex = regex, .text = text};
    TRY(compile(call, pattern, regex));
    return search_next(call, out);
}

/* With the pattern in the second argument. */
static Status search_text(Call *call, Slice text, Search *out) {
    Regex *regex;
    TRY(call_regexes(call, &regex));
    return search_start(call, regex, text, vector_string(call->arguments[1], call->row), out);
}

static Status search_group(Call *call, const Search *search, int64_t group, Slice *out) {
    if (group < 0 || group > search->regex->group_count)
        return error_set(call->err, ERR_INVALID_PARAMETER_VALUE__REGEX_GROUP_INDEX,
                         "%s expects a group from 0 to %u, but got %lld", call->function->name,
                         search->regex->group_count, (long long)group);
    const PCRE2_SIZE whole[] = {search->start, search->end};
    const PCRE2_SIZE *offsets =
        group ? pcre2_get_ovector_pointer(search->regex->match) + 2 * group : whole;
    *out = offsets[0] == PCRE2_UNSET
               ? SLICE("")
               : (Slice){search->text.data + offsets[0], offsets[1] - offsets[0]};
    return STATUS_OK;
}

static Status regexp_like(Call *call) {
    Search search;
    TRY(search_text(call, call->in[0].bytes, &search));
    return give_integer(call, search.found);
}

static Status regexp_count(Call *call) {
    Search search;
    TRY(search_text(call, call->in[0].bytes, &search));
    for (; search.found; call->out.integer++)
        TRY(search_next(call, &search));
    return STATUS_OK;
}

static Status regexp_extract(Call *call) {
    Search search;
    TRY(search_text(call, call->in[0].bytes, &search));
    if (!search.found)
        return give_bytes(call, SLICE(""));
    return search_group(call, &search, call->argument_count > 2 ? (int64_t)call->in[2].integer : 1,
                        &call->out.bytes);
}

/* Reads the 1 of $1, or the {name} of ${name}; -1 if there is neither. */
static int64_t read_group(const Regex *regex, Slice *rest) {
    char name[64];
    const char *close =
        rest->size && *rest->data == '{' ? memchr(rest->data, '}', rest->size) : NULL;
    if (close && (size_t)(close - rest->data) < sizeof name) {
        size_t size = (size_t)(close - rest->data) - 1;
        memcpy(name, rest->data + 1, size);
        name[size] = 0;
        *rest = slice_from(*rest, size + 2);
        return pcre2_substring_number_from_name(regex->code, (PCRE2_SPTR)name);
    }
    int64_t group = -1;
    for (; rest->size && isdigit((uint8_t)*rest->data); *rest = slice_from(*rest, 1)) {
        int64_t longer = MAX(group, 0) * 10 + (*rest->data - '0');
        if (group >= 0 && longer > regex->group_count)
            break;
        group = longer;
    }
    return group;
}

static Status append_replacement(Call *call, const Search *search) {
    for (Slice rest = call->in[2].bytes; rest.size;) {
        Slice part = {rest.data, 1};
        rest = slice_from(rest, 1);
        int64_t group = *part.data == '$' ? read_group(search->regex, &rest) : 0;
        if (group < 0 || group > search->regex->group_count || (*part.data == '\\' && !rest.size))
            return error_set(call->err, ERR_INVALID_REGEXP_REPLACE,
                             "the replacement %s has a $ with no group of the pattern, or ends "
                             "with a backslash",
                             call_argument_text(call, 2).text);
        if (*part.data == '$') {
            TRY(search_group(call, search, group, &part));
        } else if (*part.data == '\\') {
            part.data++;
            rest = slice_from(rest, 1);
        }
        TRY(call_append(call, part));
    }
    return STATUS_OK;
}

static Status regexp_replace(Call *call) {
    Slice text = call->in[0].bytes;
    Int128 position = call->argument_count > 3 ? call->in[3].integer : 1;
    if (position < 1)
        return error_set(call->err, ERR_DATATYPE_MISMATCH__VALUE_OUT_OF_RANGE,
                         "the position in regexp_replace must be at least 1");
    size_t done = utf8_skip(text, 0, (uint64_t)position - 1);
    if (position > 1 && done == text.size)
        return give_bytes(call, text);
    TRY(call_append(call, (Slice){text.data, done}));
    text = slice_from(text, done);
    Search search;
    TRY(search_text(call, text, &search));
    for (done = 0; search.found;) {
        TRY(call_append(call, (Slice){text.data + done, search.start - done}));
        TRY(append_replacement(call, &search));
        done = search.end;
        TRY(search_next(call, &search));
    }
    TRY(call_append(call, slice_from(text, done)));
    return give_text(call);
}

Status split_start(Call *call, Regex *regex, Slice text, Slice pattern, int32_t limit,
                   Splitter *out) {
    *out = (Splitter){.limit = limit};
    TRY(search_start(call, regex, text, pattern, &out->search));
    return out->search.found && !out->search.end ? search_next(call, &out->search) : STATUS_OK;
}

Status split_next(Call *call, Splitter *splitter, Slice *part) {
    Search *search = &splitter->search;
    *part = slice_from(search->text, splitter->done);
    /* An empty pattern gives the characters, with no empty part after them. */
    splitter->ended = !search->found || splitter->limit == 1 ||
                      (!search->regex->source.size && search->start == search->text.size);
    if (splitter->ended)
        return STATUS_OK;
    part->size = search->start - splitter->done;
    splitter->done = search->end;
    splitter->limit -= splitter->limit > 0;
    return search_next(call, search);
}

static inline Status add_part(Call *call, Bytes *views, Slice part) {
    TRY(bytes_reserve(views, sizeof(StringView), call->err));
    string_view_set((StringView *)(views->data + views->size), part);
    views->size += sizeof(StringView);
    return STATUS_OK;
}

/* Arrays of parts of the first argument, into whose strings they point. */
static ALWAYS_INLINE Status list_parts(Call *call, StatusCode (*add_row)(Call *call, Bytes *views),
                                       Vector **out) {
    SCOPED(vector_release) Vector *lists = NULL;
    SCOPED(bytes_release) Bytes views = {.budget = call->budget};
    uint32_t count = 0;
    TRY(call_new_result(call, &lists));
    FOR_EACH_ROW (row, call->rows) {
        call->row = row;
        TRY(add_row(call, &views));
        if (views.size / sizeof(StringView) >= UINT32_MAX)
            return error_set(call->err, ERR_LIMIT_EXCEEDED, "%s gives too many parts",
                             call->function->name);
        uint32_t end = (uint32_t)(views.size / sizeof(StringView));
        ((ListEntry *)lists->values)[row] = (ListEntry){count, end - count};
        count = end;
    }
    TRY(vector_create_unset(call->budget, type_simple(TYPE_STRING), count, &lists->children[0],
                            call->err));
    memcpy(lists->children[0]->values, bytes_slice(&views).data, views.size);
    TRY(vector_keep_vector(lists->children[0], call->arguments[0], call->err));
    *out = TAKE(lists);
    return STATUS_OK;
}

static Status add_split(Call *call, Bytes *views) {
    Vector **arguments = call->arguments;
    Regex *regex;
    Splitter splitter;
    int32_t limit = call->argument_count > 2 ? VECTOR_AT(arguments[2], int32_t, call->row) : 0;
    TRY(call_regexes(call, &regex));
    TRY(split_start(call, regex, vector_string(arguments[0], call->row),
                    vector_string(arguments[1], call->row), limit, &splitter));
    while (!splitter.ended) {
        Slice part;
        TRY(split_next(call, &splitter, &part));
        TRY(add_part(call, views, part));
    }
    return STATUS_OK;
}

static Status split(Call *call, Vector **out) {
    return list_parts(call, add_split, out);
}

static Status add_groups(Call *call, Bytes *views) {
    Search search;
    TRY(search_text(call, vector_string(call->arguments[0], call->row), &search));
    while (search.found) {
        Slice part;
        TRY(search_group(call, &search, VECTOR_AT(call->arguments[2], int32_t, call->row), &part));
        TRY(add_part(call, views, part));
        TRY(search_next(call, &search));
    }
    return STATUS_OK;
}

static Status regexp_extract_all(Call *call, Vector **out) {
    return list_parts(call, add_groups, out);
}

static Status bind_extract_all(Binding *binding) {
    TRY(bind_default_integer(binding, 2, TYPE_INT, 1));
    return bind_array_of(binding, type_simple(TYPE_STRING), true);
}

static Status regexp_substr(Call *call) {
    Search search;
    TRY(search_text(call, call->in[0].bytes, &search));
    return search.found && search.start < search.end
               ? search_group(call, &search, 0, &call->out.bytes)
               : give_null(call);
}

/* As in Spark, the group is not looked at. */
static Status regexp_instr(Call *call) {
    Search search;
    TRY(search_text(call, call->in[0].bytes, &search));
    return give_integer(
        call, search.found ? utf8_length((Slice){search.text.data, search.start}) + 1 : 0);
}

static Status bind_instr(Binding *binding) {
    return bind_default_integer(binding, 2, TYPE_INT, 0);
}

static Status bind_split(Binding *binding) {
    return type_array(binding->context->arena, type_simple(TYPE_STRING), false,
                      &binding->call->type, binding->err);
}

#define REGEX(name, signature, function, description)                                              \
    { name, signature, description, function, .flags = FUNCTION_CAN_FAIL }

const Function PATTERN_FUNCTIONS[] = {
    {"ilike", "string string string? -> boolean", "LIKE, ignoring case", like_row,
     .bind = bind_like, .variant = true},
    {"like", "string string string? -> boolean", "Whether the string fits a pattern of % and _",
     like_row, .bind = bind_like},
    REGEX("regexp", "string string -> boolean", regexp_like, "The same as rlike"),
    REGEX("regexp_count", "string string -> int", regexp_count, "The number of matches"),
    REGEX("regexp_extract", "string string int? -> string", regexp_extract,
          "A group of the first match"),
    {"regexp_extract_all", "string string int?", "A group of every match, as an array",
     .vector = regexp_extract_all, .bind = bind_extract_all, .flags = FUNCTION_CAN_FAIL},
    {"regexp_instr", "string string int? -> int", "Where the first match starts, from 1; else 0",
     regexp_instr, .bind = bind_instr, .flags = FUNCTION_CAN_FAIL},
    REGEX("regexp_like", "string string -> boolean", regexp_like, "The same as rlike"),
    REGEX("regexp_replace", "string string string int? -> string", regexp_replace,
          "Replaces every match"),
    {"regexp_substr", "string string -> string", "The first match, or NULL", regexp_substr,
     .flags = FUNCTION_CAN_FAIL | FUNCTION_GIVES_NULL},
    REGEX("rlike", "string string -> boolean", regexp_like,
          "Whether a regular expression matches a part"),
    {"split", "string string int?", "The parts between matches, up to a number", .vector = split,
     .bind = bind_split, .flags = FUNCTION_CAN_FAIL},
    {"startswith", "any any -> boolean", "Whether the first starts with the second",
     starts_with_row, .bind = bind_bytes},
    {0},
};
