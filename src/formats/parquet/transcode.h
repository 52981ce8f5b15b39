/* Rewrites a page's values from the DELTA and BYTE_STREAM_SPLIT encodings as PLAIN ones. */
#pragma once

#include "formats/parquet/page.h"

/* Appends the values of the reader's current page. Any other encoding is an error. */
Status transcode_to_plain(const PageReader *page, Slice values, Bytes *out, Error *err);
