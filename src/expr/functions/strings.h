/* What the families of string functions share. */
#pragma once

#include "expr/function.h"
#include "expr/utf8.h"

typedef enum LetterCase { CASE_LOWER, CASE_UPPER, CASE_TITLE } LetterCase;

/* Appends `text` in another case, by Unicode's full rules. */
Status append_in_case(Slice text, LetterCase letter_case, Bytes *out, Error *err);

/* Keeps the arguments as BINARY if all are, and else makes them strings. */
Status bind_bytes(Binding *binding);
