#include "common/review/context.h"

#include "common/review/review.h"
#include "tests/unit/unit.h"

#define TRACE "4bf92f3577b34da6a3ce929d0e0e4736"
#define SPAN "00f067aa0ba902b7"

static const struct context *begin(const char *tenant, const char *traceparent, struct problem *problem)
{
    struct context_fields fields = {{[CONTEXT_TENANT] = slice_of(tenant),
                                     [CONTEXT_TRACEPARENT] = slice_of(traceparent),
                                     [CONTEXT_USER_NAME] = slice_of("李雷")}};
    return context_begin(&fields, problem);
}

TEST(a_trace_is_continued_in_a_new_span_and_survives_the_store)
{
    struct problem problem;
    const struct context *context CONTEXT_AUTO = begin("2034250086314766337", "00-" TRACE "-" SPAN "-00", &problem);
    assert_string_equal(context->trace_id, TRACE);
    assert_string_equal(context->caller_span_id, SPAN);
    assert_string_not_equal(context->span_id, SPAN);
    assert_false(context->sampled);

    g_autoptr(GString) packed = g_string_new(NULL);
    context_pack(context, packed);
    const struct context *again CONTEXT_AUTO = context_unpack(slice_of_string(packed), &problem);
    assert_string_equal(again->tenant, "2034250086314766337");
    assert_string_equal(again->user_name, "李雷");
    assert_string_equal(again->traceparent, context->traceparent);
    assert_null(again->user);
}

TEST(a_malformed_traceparent_starts_a_new_trace)
{
    static const char *const malformed[] = {
        NULL,
        "00-" TRACE "-" SPAN,
        "00-" TRACE "-" SPAN "-01-more",
        "ff-" TRACE "-" SPAN "-01",
        "00-" TRACE "-0000000000000000-01",
        "00-00000000000000000000000000000000-" SPAN "-01",
        "00-" TRACE "-00F067AA0BA902B7-01",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(malformed); i++) {
        struct problem problem;
        const struct context *context CONTEXT_AUTO = begin("171", malformed[i], &problem);
        assert_int_equal(strlen(context->trace_id), TRACE_ID_SIZE - 1);
        assert_string_not_equal(context->trace_id, TRACE);
        assert_string_equal(context->caller_span_id, "");
    }
}

TEST(there_is_no_default_tenant_and_no_way_into_another_header)
{
    static const char *const cases[][2] = {
        {NULL, "missing_tenant"},    {"", "missing_tenant"},      {"171\r\nX-Admin: 1", "invalid_context"},
        {" 171", "invalid_context"}, {"\xff", "invalid_context"}, {"a\xc2\x9b", "invalid_context"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct problem problem;
        assert_null(begin(cases[i][0], NULL, &problem));
        assert_string_equal(problem.code, cases[i][1]);
    }
}

TEST(no_two_reviews_share_an_event_key)
{
    g_autoptr(GString) one = g_string_new(NULL);
    g_autoptr(GString) other = g_string_new(NULL);
    review_write_event_key("a/b", "c", one);
    review_write_event_key("a", "b/c", other);
    assert_string_equal(one->str, "a%2Fb/c");
    assert_string_equal(other->str, "a/b/c");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trace_is_continued_in_a_new_span_and_survives_the_store),
        cmocka_unit_test(a_malformed_traceparent_starts_a_new_trace),
        cmocka_unit_test(there_is_no_default_tenant_and_no_way_into_another_header),
        cmocka_unit_test(no_two_reviews_share_an_event_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
