/* Bytes gather until they make a part, which is sent while the next one fills. A file that ends
 * within its first part is one request. What must leave memory before it can be sent waits in the
 * session's scratch file. */
#include "store/remote/upload.h"

#include "base/mutex.h"
#include "store/remote/commit.h"

enum {
    PART_BYTES = 8 << 20,
    PARTS_OF_A_SIZE = 1000, /* then it doubles: S3 takes 10,000 */
    PARTS_IN_FLIGHT = 4,
};

/* The bytes of one request: pieces of the scratch file, and then those in memory. */
typedef struct Parcel {
    Job job;
    Upload *upload;
    Arena arena;
    LIST(ByteRange) pieces;
    Bytes bytes;
    uint64_t size;
    size_t counted_bytes; /* in the client's `sending_bytes` */
    Part part;
    struct Parcel *next;
} Parcel;

struct Upload {
    Job ending;
    struct Beginning {
        Job job;
        Upload *upload;
    } beginning; /* of the parts; idle while one request will do */
    StoreClient *client;
    Multipart parts;
    PutMode mode;
    Arena arena;
    Scratch *spool;
    Parcel *filling;
    Parcel *sent; /* oldest first */
    size_t part_count, in_flight;
    uint64_t size;
    bool is_doubtful, may_exist, is_finished;
};

static void parcel_empty(Parcel *parcel) {
    FOR_EACH (piece, parcel->pieces)
        scratch_discard(parcel->upload->spool, piece->offset, piece->size);
    parcel->pieces.count = 0;
    bytes_release(&parcel->bytes);
    parcel->upload->client->sending_bytes -= parcel->counted_bytes;
    parcel->counted_bytes = 0;
}

static void parcel_destroy(Parcel **parcel) {
    if (*parcel) {
        job_abandon(&(*parcel)->job);
        parcel_empty(*parcel);
        arena_release(&(*parcel)->arena);
    }
    memory_free(parcel);
}

static Status begin_parcel(Upload *upload, Error *err) {
    TRY(MEMORY_NEW(upload->arena.budget, upload->filling, err));
    upload->filling->upload = upload;
    upload->filling->arena.budget = upload->filling->bytes.budget = upload->arena.budget;
    return STATUS_OK;
}

/* Gives whether the session has room to let it go on in the background. */
static bool parcel_seal(Parcel *parcel) {
    StoreClient *client = parcel->upload->client;
    parcel->part.body = (Body){parcel->upload->spool, parcel->pieces.items, parcel->pieces.count,
                               bytes_slice(&parcel->bytes)};
    parcel->counted_bytes = parcel->bytes.capacity;
    size_t before = atomic_fetch_add(&client->sending_bytes, parcel->counted_bytes);
    return before + parcel->counted_bytes <= client_buffer_bytes(client);
}

Status upload_open(Budget *budget, const char *path, OutputMode mode, Upload **out, Error *err) {
    SCOPED(upload_close) Upload *upload = NULL;
    Bucket *bucket;
    const char *key;
    TRY(bucket_find(budget, path, &bucket, &key, err));
    TRY(MEMORY_NEW(budget, upload, err));
    upload->client = bucket->client;
    upload->arena.budget = budget;
    upload->parts.bucket = bucket;
    upload->mode = mode == OUTPUT_NEW ? PUT_NEW : PUT_REPLACE;
    TRY(arena_text(&upload->arena, slice_of(key), &upload->parts.key, err));
    TRY(begin_parcel(upload, err));
    if (mode == OUTPUT_NEW)
        TRY(probe_start(bucket, key, err));
    *out = TAKE(upload);
    return STATUS_OK;
}

static Status join_spool(Upload *upload, Error *err) {
    StoreClient *client = upload->client;
    LOCK_SCOPE(client_lock(client));
    if (!client->spool)
        TRY(scratch_open(client->budget, &client->spool, err));
    client->spool_users++;
    upload->spool = client->spool;
    return STATUS_OK;
}

static void leave_spool(StoreClient *client) {
    LOCK_SCOPE(client_lock(client));
    if (--client->spool_users == 0)
        scratch_close(&client->spool);
}

Status upload_rest(Upload *upload, Error *err) {
    Parcel *parcel = upload->filling;
    ByteRange piece = {.size = parcel->bytes.size};
    if (!piece.size)
        return STATUS_OK;
    if (!upload->spool)
        TRY(join_spool(upload, err));
    TRY(scratch_append(upload->spool, bytes_slice(&parcel->bytes), &piece.offset, err));
    bytes_release(&parcel->bytes);
    return LIST_PUSH(&parcel->arena, parcel->pieces, piece, err);
}

/* ---- Parts ---- */

static StatusCode run_beginning(Job *job, Error *err) {
    Upload *upload = ((struct Beginning *)job)->upload;
    return upload->parts.bucket->service->begin_parts(&upload->parts, &upload->arena, err);
}

static StatusCode run_part(Job *job, Error *err) {
    Parcel *parcel = (Parcel *)job;
    const Multipart *parts = &parcel->upload->parts;
    TRY(job_wait(&parcel->upload->beginning.job, err));
    StatusCode status = parts->bucket->service->put_part(parts, &parcel->part, err);
    parcel_empty(parcel);
    return status;
}

static Status await_parts(Upload *upload, size_t left, Error *err) {
    for (; upload->in_flight > left; upload->in_flight--) {
        const char *receipt;
        TRY(job_wait(&upload->sent->job, err));
        TRY(arena_text(&upload->arena, slice_of(upload->sent->part.receipt), &receipt, err));
        TRY(LIST_PUSH(&upload->arena, upload->parts.receipts, receipt, err));
        Parcel *done = upload->sent;
        upload->sent = done->next;
        parcel_destroy(&done);
    }
    return STATUS_OK;
}

static Status send_part(Upload *upload, bool is_last, bool has_room, Error *err) {
    const Service *service = upload->parts.bucket->service;
    if (!upload->part_count) {
        upload->beginning.upload = upload;
        job_start(&upload->client->jobs, &upload->beginning.job, run_beginning);
    }
    TRY(await_parts(upload, service->needs_parts_in_order ? 0 : PARTS_IN_FLIGHT - 1, err));
    Parcel **link = &upload->sent;
    while (*link)
        link = &(*link)->next;
    Parcel *parcel = *link = TAKE(upload->filling);
    parcel->part.number = ++upload->part_count;
    parcel->part.offset = upload->size - parcel->size;
    parcel->part.is_last = is_last;
    upload->in_flight++;
    job_start(&upload->client->jobs, &parcel->job, run_part);
    return has_room ? STATUS_OK : await_parts(upload, 0, err);
}

Status upload_space(Upload *upload, size_t *size, uint8_t **space, Error *err) {
    uint64_t part_bytes = upload->parts.bucket->service->put_part
                              ? (uint64_t)PART_BYTES << MIN(upload->part_count / PARTS_OF_A_SIZE, 8)
                              : UINT64_MAX;
    if (upload->filling->size == part_bytes) {
        TRY(send_part(upload, false, parcel_seal(upload->filling), err));
        TRY(begin_parcel(upload, err));
        return upload_space(upload, size, space, err);
    }
    Parcel *parcel = upload->filling;
    size_t held_bytes = MIN(PART_BYTES, client_buffer_bytes(upload->client) / 4 + 1);
    if (parcel->bytes.size == held_bytes)
        TRY(upload_rest(upload, err));
    *size = MIN(*size, MIN(held_bytes - parcel->bytes.size, part_bytes - parcel->size));
    TRY(bytes_reserve(&parcel->bytes, *size, err));
    *space = parcel->bytes.data + parcel->bytes.size;
    return STATUS_OK;
}

void upload_advance(Upload *upload, size_t size) {
    upload->filling->bytes.size += size;
    upload->filling->size += size;
    upload->size += size;
}

/* ---- The end ---- */

static StatusCode run_ending(Job *job, Error *err) {
    Upload *upload = (Upload *)job;
    Multipart *parts = &upload->parts;
    const Service *service = parts->bucket->service;
    upload->may_exist = true;
    if (upload->part_count) {
        TRY(send_part(upload, true, false, err));
        if (!service->join_parts || service->join_parts(parts, upload->size, err) == STATUS_OK)
            return STATUS_OK;
        upload->is_doubtful = err->error_class != ERR_ACCESS_DENIED;
        return STATUS_FAILED;
    }
    PutResult result = {0};
    StatusCode status = service->put(parts->bucket, parts->key, upload->filling->part.body,
                                     upload->mode, &result, err);
    upload->is_doubtful = result.is_doubtful;
    parcel_empty(upload->filling);
    return status;
}

Status upload_send(Upload *upload, Error *err) {
    if (upload->ending.state != JOB_IDLE)
        return STATUS_OK;
    bool has_room = parcel_seal(upload->filling);
    job_start(&upload->client->jobs, &upload->ending, run_ending);
    return has_room ? STATUS_OK : job_wait(&upload->ending, err);
}

Status upload_finish(Upload *upload, Error *err) {
    TRY(upload_send(upload, err));
    TRY(job_wait(&upload->ending, err));
    upload->is_finished = true;
    return STATUS_OK;
}

bool upload_is_doubtful(const Upload *upload) {
    return upload->is_doubtful;
}

static Status undo(Upload *upload, Error *err) {
    TRY(job_wait(&upload->beginning.job, err));
    const Multipart *parts = &upload->parts;
    const Service *service = parts->bucket->service;
    if (parts->id && service->drop_parts)
        TRY(service->drop_parts(parts, err));
    if (upload->may_exist && upload->mode == PUT_NEW)
        return service->remove(parts->bucket, &parts->key, 1, err);
    return STATUS_OK;
}

void upload_close(Upload **upload) {
    Upload *closed = TAKE(*upload);
    if (!closed)
        return;
    job_abandon(&closed->ending);
    parcel_destroy(&closed->filling);
    for (Parcel *parcel; (parcel = closed->sent); parcel_destroy(&parcel))
        closed->sent = parcel->next;
    Error ignored; /* what stays behind is in no table */
    StatusCode status = closed->is_finished ? STATUS_OK : undo(closed, &ignored);
    (void)status;
    if (closed->spool)
        leave_spool(closed->client);
    arena_release(&closed->arena);
    memory_free(&closed);
}
