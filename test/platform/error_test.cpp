// Error codes, and users' text in messages.

#include "platform/text.hpp"
#include "support/observing.hpp"

#include <set>

namespace bellows::test {
namespace {

BOOST_AUTO_TEST_SUITE(error_codes)

BOOST_AUTO_TEST_CASE(not_started_matches_exactly_the_outcomes_that_are_safe_to_retry) {
    for (const errc code :
         {errc::saturated, errc::shut_down, errc::evicted, errc::expired, errc::cancelled, errc::no_thread})
        BOOST_CHECK(make_error_code(code) == condition::not_started);
    for (const errc code : {errc::timed_out, errc::interrupted, errc::threw})
        BOOST_CHECK(make_error_code(code) != condition::not_started);
    BOOST_CHECK(error_code() != condition::not_started);
    BOOST_CHECK(error_code(static_cast<int>(errc::saturated), boost::system::generic_category()) !=
                condition::not_started);
}

BOOST_AUTO_TEST_CASE(each_code_has_a_message_of_its_own) {
    std::set<std::string> messages;
    for (int value = 1; value <= static_cast<int>(errc::threw); ++value) {
        const std::string message = error_category().message(value);
        BOOST_TEST(!contains(message, "unknown"));
        BOOST_TEST(messages.insert(message).second);
    }
}

BOOST_AUTO_TEST_CASE(a_value_that_is_no_code_is_not_mistaken_for_one) {
    BOOST_TEST(contains(error_category().message(99), "unknown"));
    BOOST_TEST(contains(error_category().message(257), "unknown"));
}

BOOST_AUTO_TEST_CASE(codes_keep_their_condition_as_standard_error_codes) {
    const std::error_condition not_started = make_error_condition(condition::not_started);
    BOOST_CHECK(std::error_code(make_error_code(errc::evicted)) == not_started);
    BOOST_CHECK(std::error_code(make_error_code(errc::timed_out)) != not_started);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_CASE(quoted_text_cannot_break_a_line_or_drive_a_terminal) {
    BOOST_TEST(detail::in_quotes("a\"b\\c\nd\x1b[0m\x7f") == R"("a\"b\\c\nd\x1b[0m\x7f")");
    BOOST_TEST(detail::in_quotes(std::string_view("\0", 1)) == R"("\x00")");
    BOOST_TEST(detail::in_quotes("größe") == "\"größe\"");
}

} // namespace
} // namespace bellows::test
