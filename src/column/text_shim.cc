/* Calls std::to_chars, std::from_chars and simdjson's UTF-8 check for C. */
#include "column/text_shim.h"

#include <charconv>

#include <simdjson.h>

namespace {

template <typename Real> size_t print(Real real, int fraction_digits, char *out) {
    char *end = out + SHIM_REAL_BYTES;
    auto format = std::chars_format::scientific;
    auto result = fraction_digits < 0 ? std::to_chars(out, end, real, format)
                                      : std::to_chars(out, end, real, format, fraction_digits);
    return result.ptr - out;
}

template <typename Real> ShimParse parse(const char *text, size_t size, bool is_hex, double *out) {
    Real real = 0;
    auto result = std::from_chars(text, text + size, real,
                                  is_hex ? std::chars_format::hex : std::chars_format::general);
    *out = real;
    if (result.ptr != text + size || result.ec == std::errc::invalid_argument)
        return SHIM_INVALID;
    return result.ec == std::errc() ? SHIM_PARSED : SHIM_OUT_OF_RANGE;
}

} // namespace

size_t shim_print_real(double real, bool is_float, int fraction_digits, char *out) {
    return is_float ? print(static_cast<float>(real), fraction_digits, out)
                    : print(real, fraction_digits, out);
}

ShimParse shim_parse_real(const char *text, size_t size, bool is_float, bool is_hex, double *out) {
    return is_float ? parse<float>(text, size, is_hex, out)
                    : parse<double>(text, size, is_hex, out);
}

bool shim_is_utf8(const char *text, size_t size) {
    return simdjson::validate_utf8(text, size);
}
