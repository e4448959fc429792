#include "worker/retry.h"

#include "common/base/clock.h"
#include "tests/unit/unit.h"

static const struct retry_policy policy = {.max_attempts = 12, .first_wait_ms = 2000, .max_wait_ms = MINUTE_MS};

static struct retry_decision decide(enum failure_kind kind, int64_t retry_after_ms, unsigned attempts_used,
                                    double jitter)
{
    struct failure failure = {.kind = kind, .retry_after_ms = retry_after_ms};
    return retry_decide(&policy, &failure, attempts_used, DAY_MS, jitter);
}

TEST(the_wait_doubles_up_to_its_cap_and_is_spread_over_its_upper_half)
{
    assert_int_equal(decide(FAILURE_PASSING, 0, 0, 0).wait_ms, 1000);
    assert_int_equal(decide(FAILURE_PASSING, 0, 0, 0.5).wait_ms, 1500);
    assert_int_equal(decide(FAILURE_PASSING, 0, 2, 0).wait_ms, 4000);
    assert_in_range(decide(FAILURE_PASSING, 0, 10, 0.9999).wait_ms, MINUTE_MS - 10, MINUTE_MS);
}

TEST(only_a_passing_failure_uses_up_attempts)
{
    assert_int_equal(decide(FAILURE_PASSING, 0, 10, 0).outcome, OUTCOME_RETRY);
    assert_int_equal(decide(FAILURE_PASSING, 0, 11, 0).outcome, OUTCOME_FAILED);
    assert_int_equal(decide(FAILURE_THROTTLED, 0, 11, 0).outcome, OUTCOME_POSTPONED);
    assert_int_equal(decide(FAILURE_OUTAGE, 0, 11, 0).outcome, OUTCOME_POSTPONED);
    assert_int_equal(decide(FAILURE_FINAL, 0, 0, 0).outcome, OUTCOME_FAILED);
}

TEST(the_endpoints_own_wait_is_kept_unless_it_passes_the_deadline)
{
    assert_in_range(decide(FAILURE_THROTTLED, HOUR_MS, 0, 0).wait_ms, HOUR_MS, HOUR_MS + SECOND_MS);
    assert_int_equal(decide(FAILURE_THROTTLED, DAY_MS, 0, 0).outcome, OUTCOME_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_wait_doubles_up_to_its_cap_and_is_spread_over_its_upper_half),
        cmocka_unit_test(only_a_passing_failure_uses_up_attempts),
        cmocka_unit_test(the_endpoints_own_wait_is_kept_unless_it_passes_the_deadline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
