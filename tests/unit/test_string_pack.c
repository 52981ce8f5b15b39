/* Both forms of packing give what copying each string gives. */
#include "column/string_pack.h"
#include "support.h"

enum { COUNT = 200, ROOM = COUNT * (COUNT + 4) + MEMORY_PADDING };

static void strings_of_every_length_are_packed(void **state) {
    Fixture *f = *state;
    static char text[2 * COUNT], expected[ROOM], packed[ROOM];
    StringView views[COUNT];
    uint32_t slots[COUNT];
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = (char)random_bits(f);
    for (uint32_t i = 0; i < COUNT; i++)
        views[i] = string_view(text + sizeof text - i, i);
    const uint32_t bounds[] = {0, 12, 13, 32, 33};
    for (size_t form = 0; form < 8 * COUNT_OF(bounds); form++) {
        StringPacking packing = {
            .has_lengths = form & 1, .longest = bounds[form / 8], .portable = form & 2};
        uint32_t count = packing.longest ? packing.longest + 1 : COUNT;
        for (uint32_t i = 0; i < count; i++)
            slots[i] = random_below(f, count);
        Selection picked = {form & 4 ? slots : NULL, count};
        char *end = expected;
        FOR_EACH_ROW (slot, picked) {
            end = mempcpy(end, &views[slot].size, packing.has_lengths ? 4 : 0);
            end = mempcpy(end, string_slice(&views[slot]).data, views[slot].size);
        }
        assert_int_equal(strings_pack(views, picked, packing, packed) - packed, end - expected);
        assert_memory_equal(packed, expected, end - expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(strings_of_every_length_are_packed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
