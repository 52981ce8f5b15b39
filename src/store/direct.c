/* A ring of blocks: the caller fills them in turn, and the stream's thread writes them in turn. */
#include "store/direct.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>

#include "base/system.h"
#include "store/posix.h"

enum { BLOCK_BYTES = 1 << 20, BLOCK_COUNT = 4 };

struct DirectStream {
    int descriptor;
    uint64_t offset; /* of the first block */
    uint8_t *memory;
    uint8_t *ring;
    size_t used; /* of the block being filled */
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t blocks_filled, blocks_written;
    bool running;
    int failure;
};

static uint8_t *block_at(const DirectStream *stream, uint64_t block) {
    return stream->ring + block % BLOCK_COUNT * BLOCK_BYTES;
}

static int write_block(const DirectStream *stream, uint64_t block, size_t size) {
    uint64_t offset = stream->offset + block * BLOCK_BYTES;
    int failure = posix_write_all(stream->descriptor, block_at(stream, block), size, offset);
    if (failure != EINVAL)
        return failure;
    fcntl(stream->descriptor, F_SETFL, 0);
    return posix_write_all(stream->descriptor, block_at(stream, block), size, offset);
}

static void *write_blocks(void *argument) {
    DirectStream *stream = argument;
    pthread_mutex_lock(&stream->lock);
    while (!stream->failure &&
           (stream->running || stream->blocks_written < stream->blocks_filled)) {
        uint64_t first = stream->blocks_written;
        uint64_t count = MIN(stream->blocks_filled - first, BLOCK_COUNT - first % BLOCK_COUNT);
        if (count == 0) {
            pthread_cond_wait(&stream->changed, &stream->lock);
            continue;
        }
        pthread_mutex_unlock(&stream->lock);
        int failure = write_block(stream, first, count * BLOCK_BYTES);
        pthread_mutex_lock(&stream->lock);
        stream->failure = failure;
        stream->blocks_written += count;
        pthread_cond_signal(&stream->changed);
    }
    pthread_mutex_unlock(&stream->lock);
    return NULL;
}

Status direct_start(Budget *budget, int descriptor, uint64_t offset, DirectStream **out,
                    Error *err) {
    SCOPED(direct_abandon) DirectStream *stream = NULL;
    TRY(MEMORY_NEW(budget, stream, err));
    *stream = (DirectStream){.descriptor = descriptor,
                             .offset = offset,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .changed = PTHREAD_COND_INITIALIZER};
    TRY(MEMORY_ARRAY(budget, stream->memory, BLOCK_COUNT * BLOCK_BYTES + DIRECT_ALIGNMENT, err));
    stream->ring = stream->memory + (-(uintptr_t)stream->memory & (DIRECT_ALIGNMENT - 1));
    fcntl(descriptor, F_SETFL, O_DIRECT);
    stream->running = true;
    if (!system_start_thread(write_blocks, stream, 256 << 10, &stream->thread)) {
        stream->running = false;
        return error_set(err, ERR_OUT_OF_MEMORY,
                         "out of memory or of threads: the system refused one to write with");
    }
    *out = TAKE(stream);
    return STATUS_OK;
}

uint8_t *direct_space(DirectStream *stream, size_t *size) {
    *size = BLOCK_BYTES - stream->used;
    return block_at(stream, stream->blocks_filled) + stream->used;
}

int direct_advance(DirectStream *stream, size_t size) {
    stream->used += size;
    if (stream->used < BLOCK_BYTES)
        return 0;
    stream->used = 0;
    pthread_mutex_lock(&stream->lock);
    stream->blocks_filled++;
    pthread_cond_signal(&stream->changed);
    while (!stream->failure && stream->blocks_filled - stream->blocks_written == BLOCK_COUNT)
        pthread_cond_wait(&stream->changed, &stream->lock);
    int failure = stream->failure;
    pthread_mutex_unlock(&stream->lock);
    return failure;
}

static void stop(DirectStream *stream) {
    if (!stream->running)
        return;
    pthread_mutex_lock(&stream->lock);
    stream->running = false;
    pthread_cond_signal(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
    pthread_join(stream->thread, NULL);
    fcntl(stream->descriptor, F_SETFL, 0);
}

int direct_finish(DirectStream **stream) {
    SCOPED(direct_abandon) DirectStream *ended = TAKE(*stream);
    stop(ended);
    return ended->failure ? ended->failure : write_block(ended, ended->blocks_filled, ended->used);
}

void direct_abandon(DirectStream **stream) {
    if (*stream) {
        stop(*stream);
        memory_free(&(*stream)->memory);
    }
    memory_free(stream);
}
