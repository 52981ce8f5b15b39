/* Error messages and class names. */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char *const CLASS_NAMES[] = {
#define ERROR_CLASS(id) #id,
#define ERROR_SUBCLASS(parent, id) #parent "." #id,
#include "base/error_classes.def"
};

const char *error_class_name(ErrorClass error_class) {
    return CLASS_NAMES[error_class];
}

void error_format(Error *err, ErrorClass error_class, const char *format, ...) {
    /* An argument may be the previous message. */
    char message[ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    err->error_class = error_class;
    memcpy(err->message, message, strlen(message) + 1);
}

void error_format_system(Error *err, int system_error, const char *action, const char *path) {
    char reason[128];
    error_format(err, ERR_IO_ERROR, "cannot %s %s: %s", action, path,
                 strerror_r(system_error, reason, sizeof reason));
}

void error_format_prefix(Error *err, const char *format, ...) {
    char context[ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    error_format(err, err->error_class, "%s: %s", context, err->message);
}
