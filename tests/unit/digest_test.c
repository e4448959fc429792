#include "common/base/digest.h"

#include "tests/unit/unit.h"

/* Digests are stored, so they may never change. This one is Python's hashlib over each piece's size and bytes. */
TEST(a_digest_is_the_start_of_a_sha256_of_sized_pieces)
{
    const struct slice pieces[] = {slice_of("acme"), {0}, slice_of("Pay within 30 days.")};
    char digest[DIGEST_SIZE];
    digest_of(pieces, G_N_ELEMENTS(pieces), digest);
    assert_string_equal(digest, "79b18d05afcea20d09081694e1e957d0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_digest_is_the_start_of_a_sha256_of_sized_pieces)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
