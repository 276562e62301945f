#pragma once

#include <bellows/error.hpp>

#include <ostream>

namespace bellows {

/// Lets `BOOST_TEST` show an `errc`.
inline std::ostream& boost_test_print_type(std::ostream& out, errc code) {
    return out << make_error_code(code);
}

} // namespace bellows
