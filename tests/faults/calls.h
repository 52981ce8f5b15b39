/* What a test can do to the library's allocations, system calls and requests. */
#pragma once

#include <stdatomic.h>

#include "base/memory.h"

typedef enum CallKind { CALL_NONE, CALL_ALLOCATION, CALL_SYSTEM, CALL_REQUEST } CallKind;

typedef enum Spell {
    SPELL_ONCE,
    SPELL_FOR_GOOD,     /* every later call fails too */
    SPELL_PAST_RETRIES, /* of a request: each repeat of it fails too */
} Spell;

typedef enum Harm {
    HARM_REFUSED,    /* 403 */
    HARM_BUSY,       /* 500 */
    HARM_CUT_REPLY,  /* the server acts, and half of its body arrives */
    HARM_LOST_REPLY, /* the server acts, and hangs up */
    HARM_COUNT,
} Harm;

typedef struct Faults {
    _Atomic CallKind kind;
    atomic_long calls_left; /* that succeed */
    Spell spell;
    Harm harm; /* to a request */
    atomic_bool has_struck;
    /* Each may be NULL. They are not called for their own system calls. */
    void (*before_change)(void);
    void (*after_sync)(int descriptor);
    void (*after_budget)(Budget *budget); /* of each session that is opened */
} Faults;

extern Faults faults;

/* Counts a call, and tells whether it is to fail. */
bool fault_strikes(CallKind kind);
