/* Snappy, many elements at a time, for the kernels of the file that includes this.
 *
 * A plain decoder waits for each tag to learn where the next one is. Here every byte of a window is
 * read as if it were a tag, which gives a table of successors. Composing the table with itself gives
 * the 2nd, 4th and later successors, and those lead from the window's first real tag to all the
 * others at once. An element has at least two bytes, which bounds their number. The elements so
 * found are then checked and moved in groups.
 *
 * A number close to the last one is a literal and a copy of the last copy. A load that overlaps stores still under way waits for them, so such numbers would be moved one at a time. Instead, all the copies of a chain take the source of its first.
 *
 * Words           a register of LANES numbers
 * Group           an element in each lane; spare lanes have length 0
 * Trail           what the group before has left for shortening chains
 * look_ahead      ends before an unusual element, and early enough that every element lies within
 *                 the input; false if it found none
 * group_load      leaves out the places in the plain data
 * group_place     adds them, and moves the position in every lane to the group's end
 * plan_moves      returns a bit for each element that the portable code must take
 * plan_offsets    likewise, for a splice */

enum { PREFETCH_BYTES = 1024, CACHE_LINE_BYTES = 64, LAGGING_ELEMENTS = 64 };

/* Makes `next` the element at the cursor. False if that is past those that were looked ahead. */
static inline bool catch_up(SnappyLookahead *ahead, const SnappyCursor *cursor) {
    while (ahead->next < ahead->count && ahead->base + ahead->starts[ahead->next] < cursor->in)
        ahead->next++;
    return ahead->next < ahead->count;
}

static inline void stop_at(SnappyCursor *cursor, SnappyLookahead *ahead, uint32_t next,
                           uint32_t position) {
    ahead->next = next;
    cursor->in = ahead->base + ahead->starts[next];
    cursor->position = position;
}

/* ---- Decoding ---- */

VECTOR_INLINE void move_wide(uint8_t *to, const uint8_t *from) {
    const size_t last = COPY_BYTES - sizeof(Words);
    Words first_part = words_load(from), last_part = words_load(from + last);
    words_store(to, first_part);
    words_store(to + last, last_part);
}

/* Each move writes too much, and the next one overwrites the excess. */
VECTOR_INLINE void move_lanes(const SnappyMoves *moves, size_t first, size_t count, bool is_wide,
                              uint8_t *plain) {
#pragma GCC unroll 16
    for (size_t lane = 0; lane < count; lane++) {
        void *to = plain + ((const volatile SnappyMoves *)moves)->positions[first + lane];
        const void *from = ((const volatile SnappyMoves *)moves)->sources[first + lane];
        if (is_wide)
            move_wide(to, from);
        else
            _mm_storeu_si128(to, _mm_loadu_si128(from));
    }
}

VECTOR_INLINE void move_group(const SnappyMoves *moves, size_t first, uint8_t *plain) {
    __builtin_prefetch(plain + moves->positions[first] + PREFETCH_BYTES, 1);
    __builtin_prefetch(plain + moves->positions[first] + PREFETCH_BYTES + CACHE_LINE_BYTES, 1);
    if (moves->wide_groups >> first / LANES & 1)
        move_lanes(moves, first, LANES, true, plain);
    else
        move_lanes(moves, first, LANES, false, plain);
}

/* Planning and moving keep different parts of the processor busy, so they take turns, with the
 * moves a few groups behind. True if it got to the end of what was looked ahead. */
VECTOR_INLINE bool decode_groups(SnappyCursor *cursor, SnappyLookahead *ahead, uint32_t limit,
                                 uint8_t *plain, Words *lowest) {
    SnappyMoves moves;
    Trail trail = {0};
    Words position = WORDS(cursor->position);
    const uint8_t *base = ahead->base;
    uint32_t first = ahead->next, count = ahead->count - first, moved = 0;
    moves.wide_groups = 0;
    for (uint32_t planned = 0; planned < count; planned += LANES) {
        Group group = group_load(ahead, first + planned);
        group_place(&group, &position);
        /* Lanes from the first stop on can only make the reach lower than it needs to be. */
        *lowest = lowest_sources(&group, *lowest);
        uint32_t stops = plan_moves(&group, base, limit, plain, &trail, &moves, planned);
        if (UNLIKELY(stops)) {
            count = planned + __builtin_ctz(stops);
            position = WORDS(moves.positions[count]);
            break;
        }
        if (planned >= LAGGING_ELEMENTS) {
            move_group(&moves, moved, plain);
            moved += LANES;
        }
    }
    for (; moved + LANES <= count; moved += LANES)
        move_group(&moves, moved, plain);
    move_lanes(&moves, moved, count - moved, true, plain);
    stop_at(cursor, ahead, first + count, first_word(position));
    return ahead->next == ahead->count;
}

VECTOR_TARGET static void decode_elements(SnappyCursor *cursor, SnappyLookahead *ahead,
                                        uint32_t limit, uint8_t *plain, uint32_t *reach) {
    Words lowest = WORDS(*reach);
    while ((catch_up(ahead, cursor) || look_ahead(ahead, cursor)) &&
           decode_groups(cursor, ahead, limit, plain, &lowest))
        continue;
    *reach = least_word(lowest);
}

/* ---- Splicing ---- */

/* Volatile, because a lane is loaded from memory much faster than it is extracted. */
typedef volatile union Lanes {
    Words vector;
    uint32_t words[LANES];
} Lanes;

/* Copies the group's bytes and then its new words. A word may cover the start of the next element,
 * whose own word then puts that right. `out` is where the element that starts at `origin` goes. */
VECTOR_INLINE void group_store(const Group *group, const SnappyLookahead *ahead, uint32_t next,
                               Words offsets, uint32_t origin, uint8_t *out) {
    Lanes starts = {starts_from(group, origin)};
    Lanes words = {words_with_offsets(group, offsets)};
    uint32_t start = ahead->starts[next], end = ahead->starts[next + group->count];
    do {
        words_store(out + (start - origin), words_load(ahead->base + start));
        start += sizeof(Words);
    } while (start < end);
#pragma GCC unroll 16
    for (uint32_t lane = 0; lane < LANES; lane++) {
        uint32_t word = words.words[lane];
        memcpy(out + starts.words[lane], &word, sizeof word);
    }
}

/* Looks ahead, and finds each element's position and the map's entry for its source. */
VECTOR_TARGET static bool look_ahead_in_map(SnappyMover *mover, const SnappyCursor *cursor) {
    SnappyLookahead *ahead = &mover->ahead;
    if (!look_ahead(ahead, cursor))
        return false;
    Words position = WORDS(cursor->position);
    for (uint32_t next = 0; next < ahead->count; next += LANES) {
        Group group = group_load(ahead, next);
        group_place(&group, &position);
        words_store(mover->positions + next, group.positions);
        words_store(mover->entries + next, source_granules(&group));
    }
    mover->positions[ahead->count] = first_word(position);
    /* Plain loads beat a gather instruction. */
    const int32_t *map = mover->map;
    for (volatile int32_t *entries = mover->entries, *end = entries + ahead->count; entries < end;
         entries += LANES) {
#pragma GCC unroll 16
        for (uint32_t lane = 0; lane < LANES; lane++)
            entries[lane] = map[entries[lane]];
    }
    return true;
}

VECTOR_INLINE bool move_groups(SnappyCursor *cursor, SnappyMover *mover, uint32_t limit,
                               int32_t shift, uint8_t *out) {
    SnappyLookahead *ahead = &mover->ahead;
    uint32_t origin = ahead->starts[ahead->next];
    for (uint32_t next = ahead->next; next < ahead->count; next += LANES) {
        Group group = group_load(ahead, next);
        Words offsets;
        uint32_t stops = plan_offsets(&group, mover, next, limit, shift, &offsets);
        group_store(&group, ahead, next, offsets, origin, out);
        if (UNLIKELY(stops)) {
            next += __builtin_ctz(stops);
            stop_at(cursor, ahead, next, mover->positions[next]);
            return false;
        }
    }
    stop_at(cursor, ahead, ahead->count, mover->positions[ahead->count]);
    return true;
}

VECTOR_TARGET static void move_elements(SnappyCursor *cursor, SnappyMover *mover, uint32_t limit,
                                      int32_t shift, uint8_t *out) {
    const uint8_t *first = cursor->in;
    while ((catch_up(&mover->ahead, cursor) || look_ahead_in_map(mover, cursor)) &&
           move_groups(cursor, mover, limit, shift, out + (cursor->in - first)))
        continue;
}
