/* A remote file that is being written. It appears whole when it is finished, or not at all. */
#pragma once

#include "store/remote/bucket.h"

typedef struct Upload Upload;

Status upload_open(Budget *budget, const char *path, OutputMode mode, Upload **out, Error *err);
/* Room for up to `*size` more bytes; `*size` is cut to what fits. */
Status upload_space(Upload *upload, size_t *size, uint8_t **space, Error *err);
void upload_advance(Upload *upload, size_t size);
/* These four are as the functions of OutputFile. */
Status upload_rest(Upload *upload, Error *err);
Status upload_send(Upload *upload, Error *err);
Status upload_finish(Upload *upload, Error *err);
/* After upload_finish has failed: whether the server may have the file all the same. */
bool upload_is_doubtful(const Upload *upload);
void upload_close(Upload **upload);
