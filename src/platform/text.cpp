#include "platform/text.hpp"

namespace bellows::detail {

std::string in_quotes(std::string_view text) {
    constexpr std::string_view hex = "0123456789abcdef";
    std::string out = "\"";
    for (const char each : text) {
        const auto byte = static_cast<unsigned char>(each);
        if (each == '"' || each == '\\')
            out += {'\\', each};
        else if (each == '\n')
            out += "\\n";
        else if (byte < 0x20 || byte == 0x7f)
            out += {'\\', 'x', hex[byte / 16], hex[byte % 16]};
        else
            out += each;
    }
    return out + '"';
}

} // namespace bellows::detail
