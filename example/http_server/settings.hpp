#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace http_server {

enum class pool_kind : std::uint8_t { bellows, asio };

/// The command line. `usage` explains each field.
struct settings {
    std::string address = "127.0.0.1";
    std::uint16_t port = 8080;
    std::string database = "catalogue.db";
    pool_kind pool = pool_kind::bellows;
    std::size_t threads = 4;
    std::size_t capacity = 32;
    std::chrono::milliseconds max_wait{250};
    std::chrono::milliseconds timeout{1000};
    std::chrono::milliseconds grace{5000};
};

inline constexpr std::string_view usage = R"(usage: http_server [OPTION VALUE]...

Serves GET /search/WORD (try /search/oak), /health and /metrics.

  --address IP         where to listen (127.0.0.1)
  --port N             0 picks a free one (8080)
  --database FILE      created and filled if it is new (catalogue.db)
  --pool bellows|asio  where queries run (bellows)
  --threads N          how many queries may run at once (4)
  --capacity N         how many may wait; the rest get 503 (32)
  --max-wait MS        a query that has waited this long gets 504 (250)
  --timeout MS         a query that has run this long gets 504 (1000)
  --grace MS           the longest time from SIGTERM to exit (5000)

asio::thread_pool has no bound, time-out or stats: on it, --capacity and --timeout do nothing,
--max-wait is checked only when the query's turn comes, and /metrics is empty.
)";

/// Throws `std::invalid_argument`, naming the option.
settings parse_settings(std::span<char* const> arguments);

} // namespace http_server
