/* Thrift's compact protocol, driven in both directions by tables that describe C structs. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

/* In C: bool, int8_t, 32 bits (enums too), int64_t, Slice, a struct. */
typedef enum ThriftKind {
    THRIFT_UNUSED,
    THRIFT_BOOL,
    THRIFT_I8,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_BINARY,
    THRIFT_STRUCT,
} ThriftKind;

typedef enum ThriftPresence {
    THRIFT_REQUIRED,
    THRIFT_ALWAYS,  /* written, but not missed when reading */
    THRIFT_NONZERO, /* written unless zero or empty */
    THRIFT_FLAGGED, /* a bool at `flag_offset` tells */
    THRIFT_TAGGED,  /* a union's member: 32 bits at `flag_offset` hold its id */
} ThriftPresence;

typedef struct ThriftMember {
    ThriftKind kind;
    ThriftPresence presence;
    bool is_list; /* a LIST of `kind` */
    uint16_t offset, flag_offset;
    const struct ThriftShape *shape; /* of a struct; NULL for one with no members */
} ThriftMember;

typedef struct ThriftShape {
    const ThriftMember *members; /* by field id, which is below 32 */
    size_t member_count;
    size_t size;        /* in C, as an item of a list */
    size_t least_bytes; /* encoded, which bounds what a damaged list can allocate */
} ThriftShape;

/* Fills a zeroed struct. `*used_bytes` is 0 if the input is malformed or cut short. Only lists need
 * the arena, and only allocating can fail. */
Status thrift_decode(Arena *arena, const ThriftShape *shape, Slice input, void *out,
                     size_t *used_bytes, Error *err);
Status thrift_encode(const ThriftShape *shape, const void *object, Bytes *out, Error *err);
