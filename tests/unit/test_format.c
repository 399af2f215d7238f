/* Numbers, names and patterns as people read and write them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "common/escape.h"
#include "common/format.h"
#include "common/pattern.h"

#include <cmocka.h>

static void numbers_have_three_digits(void **state)
{
    (void)state;
    assert_string_equal(tc_duration(0).text, "0");
    assert_string_equal(tc_duration(999).text, "999 ns");
    assert_string_equal(tc_duration(1005).text, "1.01 us");
    assert_string_equal(tc_duration(999600).text, "1.00 ms");
    assert_string_equal(tc_duration(-12340000).text, "-12.3 ms");
    assert_string_equal(tc_duration(INT64_C(86400000000000)).text, "86400 s");
    assert_string_equal(tc_duration(INT64_MIN).text, "-");
    assert_string_equal(tc_count(-1234567).text, "-1,234,567");
    assert_string_equal(tc_percent(4, 1000).text, "0.4%");
    assert_string_equal(tc_percent(996, 10000).text, "10%");
    assert_string_equal(tc_decimal(0.05).text, "0.05");
}

static void names_lose_their_least_telling_parts_first(void **state)
{
    static const char name[] = "void at::native::(anonymous namespace)::reduce<512, "
                               "at::native::Op<float, at::Sum<float> > >(at::Config (*)(int))";

    (void)state;
    assert_string_equal(tc_short_name(name, 100).text,
                        "at::native::reduce<512, at::native::Op<float, at::Sum<float> > >");
    assert_string_equal(tc_short_name(name, 40).text, "reduce<512, Op<float, Sum<float> > >");
    assert_string_equal(tc_short_name(name, 20).text, "reduce<512, Op >");
    assert_string_equal(tc_short_name("Memcpy DtoH (Device -> Pinned)", 40).text,
                        "Memcpy DtoH (Device -> Pinned)");
    assert_string_equal(tc_cut("abcd\xc3\xa9\xc3\xa9\xc3\xa9", 8).text, "abcd...");
}

static void only_the_star_is_special_in_a_pattern(void **state)
{
    (void)state;
    assert_true(tc_matches("step *", "step 12"));
    assert_true(tc_matches("*a*b", "aabab"));
    assert_true(tc_matches("[train]?", "[train]?"));
    assert_false(tc_matches("step", "step 1"));
    assert_false(tc_matches("[ab]", "a"));
}

static void hostile_text_stays_text(void **state)
{
    static const char hostile[] = "</script>\"\033[31m\xff\xc3\xa9\xe2\x80\xae";
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    (void)state;
    tc_put_terminal_text(out, hostile);
    tc_put_json_string(out, hostile);
    fclose(out);
    assert_string_equal(text, "</script>\"\\x1b[31m\\xff\xc3\xa9\\xe2\\x80\\xae"
                              "\"\\u003c/script>\\\"\\u001b[31m\\\\xff\xc3\xa9\\u202e\"");
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_have_three_digits),
        cmocka_unit_test(names_lose_their_least_telling_parts_first),
        cmocka_unit_test(only_the_star_is_special_in_a_pattern),
        cmocka_unit_test(hostile_text_stays_text),
    };

    return cmocka_run_group_tests_name("format", tests, NULL, NULL);
}
