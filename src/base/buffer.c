/* A buffer's bytes follow it in one block, unless they were moved in from a Bytes. */
#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

enum { INLINE_OFFSET = (sizeof(Buffer) + 15) & ~15 };

static uint8_t *inline_data(Buffer *buffer) {
    return (uint8_t *)buffer + INLINE_OFFSET;
}

Status buffer_create(Budget *budget, size_t size, Buffer **out, Error *err) {
    Buffer *buffer = NULL;
    TRY(memory_allocate(budget, MIN(size, SIZE_MAX / 2) + INLINE_OFFSET, 1, &buffer, err));
    buffer->data = inline_data(buffer);
    buffer->size = size;
    atomic_init(&buffer->references, 1);
    *out = buffer;
    return STATUS_OK;
}

Buffer *buffer_retain(Buffer *buffer) {
    if (buffer)
        atomic_fetch_add_explicit(&buffer->references, 1, memory_order_relaxed);
    return buffer;
}

void buffer_release(Buffer **buffer) {
    Buffer *released = TAKE(*buffer);
    if (!released || atomic_fetch_sub_explicit(&released->references, 1, memory_order_acq_rel) > 1)
        return;
    if (released->data != inline_data(released))
        memory_free(&released->data);
    memory_free(&released);
}

bool buffer_is_exclusive(const Buffer *buffer) {
    return atomic_load_explicit(&buffer->references, memory_order_acquire) == 1;
}

Status bytes_printf(Bytes *bytes, Error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    TRY(bytes_reserve(bytes, size, err));
    va_start(arguments, format);
    vsnprintf((char *)bytes->data + bytes->size, size + 1, format, arguments);
    va_end(arguments);
    bytes->size += size;
    return STATUS_OK;
}

const char *bytes_text(Bytes *bytes) {
    if (bytes->data)
        bytes->data[bytes->size] = 0;
    return bytes_slice(bytes).data;
}

Status bytes_to_buffer(Bytes *bytes, Buffer **out, Error *err) {
    TRY(buffer_create(bytes->budget, 0, out, err));
    if (bytes->data) {
        (*out)->data = bytes->data;
        (*out)->size = bytes->size;
    }
    *bytes = (Bytes){.budget = bytes->budget};
    return STATUS_OK;
}

void bytes_release(Bytes *bytes) {
    memory_free(&bytes->data);
    bytes->size = bytes->capacity = 0;
}
