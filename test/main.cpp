// The entry point of every test suite.

#include <boost/test/unit_test.hpp>

// BOOST_TEST_MODULE would generate this, but the precompiled header has included Boost.Test already.
int main(int argc, char** argv) {
    return boost::unit_test::unit_test_main([] { return true; }, argc, argv);
}
