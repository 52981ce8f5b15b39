/* Searching and splitting by Java's regular expressions. */
#pragma once

#include "expr/function.h"

/* The pattern that was used last, compiled. */
typedef struct Regex {
    Bytes source;
    Slice literal; /* all that it matches, if it is plain text, for which PCRE2 is not needed */
    bool is_machine_code;
    struct pcre2_real_code_8 *code;
    struct pcre2_real_match_data_8 *match;
    struct pcre2_real_match_context_8 *limits;
    uint32_t group_count;
} Regex;

enum { REGEXES_PER_CALL = 2 };
/* Those that the call keeps as its state. */
Status call_regexes(Call *call, Regex **out);

/* Successive matches, as Java's Matcher finds them. */
typedef struct Search {
    Regex *regex;
    Slice text;
    size_t next;
    bool found;
    size_t start, end;
} Search;

Status search_start(Call *call, Regex *regex, Slice text, Slice pattern, Search *out);
Status search_next(Call *call, Search *search);

/* The parts between matches: at least one, and at most `limit` if that is positive. */
typedef struct Splitter {
    Search search;
    size_t done;
    int32_t limit;
    bool ended;
} Splitter;

Status split_start(Call *call, Regex *regex, Slice text, Slice pattern, int32_t limit,
                   Splitter *out);
Status split_next(Call *call, Splitter *splitter, Slice *part);
