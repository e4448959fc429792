#include "cli/ops/replication.h"

#include "tests/unit/unit.h"

static void a_cluster_of_several_can_lose_a_broker_and_still_be_written_to(void **state)
{
    (void)state;
    const struct {
        int brokers;
        int replicas;
        const char *min_in_sync;
    } cases[] = {{1, 1, "1"}, {2, 2, "1"}, {3, 3, "2"}, {12, 3, "2"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_int_equal(replication_for_cluster(cases[i].brokers), cases[i].replicas);
        assert_string_equal(replication_min_in_sync(cases[i].replicas), cases[i].min_in_sync);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cluster_of_several_can_lose_a_broker_and_still_be_written_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
