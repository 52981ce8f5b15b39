/* The C++ libraries' number and UTF-8 routines, for this folder. None of them throws. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { SHIM_REAL_BYTES = 32 };

/* As "1.25e+03", with `fraction_digits` or, if that is negative, the fewest that give the value
 * back. Returns the size. */
size_t shim_print_real(double real, bool is_float, int fraction_digits, char *out);

typedef enum ShimParse { SHIM_PARSED, SHIM_OUT_OF_RANGE, SHIM_INVALID } ShimParse;
/* All of the text, which has no "+" or "0x" in front. */
ShimParse shim_parse_real(const char *text, size_t size, bool is_float, bool is_hex, double *out);

bool shim_is_utf8(const char *text, size_t size);

#ifdef __cplusplus
}
#endif
