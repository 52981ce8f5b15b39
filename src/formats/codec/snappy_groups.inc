/* Snappy, many elements at a time, for the kernels of the file that includes this.
 *
 * A plain decoder waits for each tag to learn where the next one is. Here every byte of a window is
 * read as if it were a tag, which gives a table of successors. Composing the table with itself
 * gives the 2nd, 4th and later successors, and those lead from the window's first real tag to all
 * the others at once. An element has at least two bytes, which bounds their number. The elements so
 * found are then checked and moved in groups.
 *
 * A number close to the last one is a literal and a copy of the last copy. A load that overlaps
 * stores still under way waits for them, so such numbers would be moved one at a time. Instead, all
 * the copies of a chain take the source of its first.
 *
 * Words           a register of LANES numbers
 * Group           an element in each lane; spare lanes have length 0
 * Planner         what one group of moves leaves for the next
 * Moves           where MOVE_LANES elements come from and go to
 * look_ahead      ends before an unusual element, and early enough that every element lies within
 *                 the input; false if it found none
 * group_load      leaves out the places in the plain data
 * group_place     adds them, and moves the position in every lane to the group's end
 * plan_moves      0, or bits whose lowest is the first element that the portable code must take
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
VECTOR_INLINE void move_lanes(const volatile Moves *moves, size_t count, bool is_wide,
                              uint8_t *out) {
#pragma GCC unroll 16
    for (size_t lane = 0; lane < count; lane++) {
        SnappyMove move = planned_move(moves, lane, out);
        if (is_wide)
            move_wide(move.to, move.from);
        else
            _mm_storeu_si128((void *)move.to, _mm_loadu_si128((const void *)move.from));
    }
}

VECTOR_INLINE void move_group(const Moves *moves, bool is_wide, uint8_t *out) {
    __builtin_prefetch(out + moves->positions[0] + PREFETCH_BYTES, 1);
    __builtin_prefetch(out + moves->positions[0] + PREFETCH_BYTES + CACHE_LINE_BYTES, 1);
    if (is_wide)
        move_lanes(moves, MOVE_LANES, true, out);
    else
        move_lanes(moves, MOVE_LANES, false, out);
}

/* Planning and moving keep different parts of the processor busy, so they take turns, with the
 * moves a few groups behind. True if it got to the end of what was looked ahead. */
VECTOR_INLINE bool decode_groups(SnappyCursor *cursor, SnappyLookahead *ahead, uint32_t limit,
                                 uint8_t *plain, uint32_t *reach) {
    Moves all[LOOKAHEAD_ELEMENTS / MOVE_LANES], *planned = all, *moved = all;
    bool are_wide[COUNT_OF(all)], *is_wide = are_wide;
    Planner planner = planner_start(cursor->position, limit, plain, ahead->base);
    uint8_t *out = plain + planner.origin;
    uint32_t first = ahead->next, count = ahead->count - first;
    for (size_t done = 0; done < count; done += MOVE_LANES, planned++) {
        uint32_t stops =
            plan_moves(&planner, ahead, first + done, planned, &are_wide[done / MOVE_LANES]);
        if (UNLIKELY(stops)) {
            count = done + __builtin_ctz(stops);
            planner.position = WORDS(planned->positions[count - done]);
            break;
        }
        if (done >= LAGGING_ELEMENTS)
            move_group(moved++, *is_wide++, out);
    }
    while (moved < all + count / MOVE_LANES)
        move_group(moved++, *is_wide++, out);
    move_lanes(moved, count % MOVE_LANES, true, out);
    /* Lanes from the first stop on can only make the reach lower than it needs to be. */
    uint32_t lowest = planner_reach(&planner);
    *reach = MIN(*reach, lowest);
    stop_at(cursor, ahead, first + count, planner_position(&planner));
    return ahead->next == ahead->count;
}

VECTOR_TARGET static void decode_elements(SnappyCursor *cursor, SnappyLookahead *ahead,
                                          uint32_t limit, uint8_t *plain, uint32_t *reach) {
    while ((catch_up(ahead, cursor) || look_ahead(ahead, cursor)) &&
           decode_groups(cursor, ahead, limit, plain, reach))
        continue;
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
