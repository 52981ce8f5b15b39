/* Java's regular expressions in PCRE2's words. */
#pragma once

#include "base/buffer.h"

/* Appends a pattern with the same meaning and groups. One that is malformed stays so. */
Status java_regex_translate(Slice pattern, Bytes *out, Error *err);
