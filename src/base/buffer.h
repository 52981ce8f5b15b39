/* Reference-counted bytes, unchanged once shared, and the growable bytes that become them. */
#pragma once

#include <stdatomic.h>

#include "base/memory.h"
#include "base/slice.h"

typedef struct Buffer {
    uint8_t *data; /* followed by MEMORY_PADDING */
    size_t size;
    atomic_size_t references;
} Buffer;

/* The contents are undefined. */
Status buffer_create(Budget *budget, size_t size, Buffer **out, Error *err);
Buffer *buffer_retain(Buffer *buffer);
void buffer_release(Buffer **buffer);
/* Whether the caller holds the only reference, and so may write to it again. */
bool buffer_is_exclusive(const Buffer *buffer);

static inline Slice buffer_slice(const Buffer *buffer) {
    return (Slice){(const char *)buffer->data, buffer->size};
}

/* Starts as `{.budget = budget}`. */
typedef struct Bytes {
    uint8_t *data; /* MEMORY_PADDING follows the capacity */
    size_t size;
    size_t capacity;
    Budget *budget;
} Bytes;

/* Makes room for `extra` bytes after `size`. */
static inline Status bytes_reserve(Bytes *bytes, size_t extra, Error *err) {
    if (LIKELY(bytes->data && extra <= bytes->capacity - bytes->size))
        return STATUS_OK;
    size_t needed = extra > SIZE_MAX - bytes->size ? SIZE_MAX : bytes->size + extra;
    return MEMORY_RESERVE(bytes->budget, bytes->data, bytes->capacity, needed, err);
}

static inline Status bytes_append(Bytes *bytes, const void *data, size_t size, Error *err) {
    TRY(bytes_reserve(bytes, size, err));
    if (size)
        memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
    return STATUS_OK;
}

static inline Status bytes_append_byte(Bytes *bytes, uint8_t byte, Error *err) {
    return bytes_append(bytes, &byte, 1, err);
}

static inline Status bytes_append_slice(Bytes *bytes, Slice slice, Error *err) {
    return bytes_append(bytes, slice.data, slice.size, err);
}

static inline Status bytes_append_text(Bytes *bytes, const char *text, Error *err) {
    return bytes_append(bytes, text, strlen(text), err);
}

static inline Slice bytes_slice(const Bytes *bytes) {
    return (Slice){bytes->data ? (const char *)bytes->data : "", bytes->size};
}

Status bytes_printf(Bytes *bytes, Error *err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* The contents as a C string, valid until the next change. */
const char *bytes_text(Bytes *bytes);
/* Moves the contents into a buffer without copying, and leaves `bytes` empty. */
Status bytes_to_buffer(Bytes *bytes, Buffer **out, Error *err);
/* Keeps the budget, so the object can be filled again. */
void bytes_release(Bytes *bytes);
