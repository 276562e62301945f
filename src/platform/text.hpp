#pragma once

#include <string>
#include <string_view>

namespace bellows::detail {

/// `text` in double quotes, with quotes, backslashes and control characters escaped, so that it can neither
/// break a line of output nor drive a terminal.
std::string in_quotes(std::string_view text);

} // namespace bellows::detail
