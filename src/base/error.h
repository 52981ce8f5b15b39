/* How failure travels: a must-use Status, and an Error that the caller supplies. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MUST_USE __attribute__((warn_unused_result))

typedef enum { STATUS_OK = 0, STATUS_FAILED = 1 } StatusCode;

/* As a function's return type, this makes an ignored result a compile error. Variables and
 * function pointer types use StatusCode. */
#define Status MUST_USE StatusCode

typedef enum {
#define ERROR_CLASS(id) ERR_##id,
#define ERROR_SUBCLASS(parent, id) ERR_##parent##__##id,
#include "base/error_classes.def"
#undef ERROR_CLASS
#undef ERROR_SUBCLASS
} ErrorClass;

enum { ERROR_MESSAGE_BYTES = 2048 };

typedef struct Error {
    ErrorClass error_class;
    char message[ERROR_MESSAGE_BYTES];
} Error;

/* "CLASS" or "CLASS.SUBCLASS", as Spark and Delta spell it. */
const char *error_class_name(ErrorClass error_class);

void error_format(Error *err, ErrorClass error_class, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));
void error_format_system(Error *err, int system_error, const char *action, const char *path)
    __attribute__((cold));
void error_format_prefix(Error *err, const char *format, ...)
    __attribute__((format(printf, 2, 3), cold));

static inline StatusCode status_failed(void) {
    return STATUS_FAILED;
}

/* These yield STATUS_FAILED. They are macros so that the compiler and the analyser see it. */
#define error_set(...) (error_format(__VA_ARGS__), status_failed())
/* "cannot ACTION PATH: the system's reason" */
#define error_set_system(...) (error_format_system(__VA_ARGS__), status_failed())
/* Puts "CONTEXT: " before the message of an error that is already set. */
#define error_prefix(...) (error_format_prefix(__VA_ARGS__), status_failed())

/* Whether a failure comes from what was read or computed, not from the machine. */
static inline bool error_is_from_data(const Error *err) {
    return err->error_class != ERR_OUT_OF_MEMORY && err->error_class != ERR_CANCELLED;
}

#define TRY(call)                                                                                  \
    do {                                                                                           \
        if (__builtin_expect((call) != STATUS_OK, 0))                                              \
            return STATUS_FAILED;                                                                  \
    } while (0)
