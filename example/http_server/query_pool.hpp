#pragma once

#include "catalogue.hpp"
#include "settings.hpp"

#include <boost/system/result.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>

#include <memory>
#include <string>

namespace http_server {

/// The threads that run queries, away from the event loop: all that differs between the two pools.
class query_pool {
public:
    using outcome = boost::system::result<search_result>;

    virtual ~query_pool() = default;

    /// The result, or the `bellows::errc` that says why there is none. Throws what the query throws.
    virtual boost::asio::awaitable<outcome> search(std::string word) = 0;

    /// In Prometheus's text format.
    virtual std::string metrics() const = 0;

    /// Starts winding down, to be done within `settings::grace`. It keeps `loop` running meanwhile.
    virtual void begin_shutdown(const boost::asio::any_io_executor& loop) = 0;
};

std::unique_ptr<query_pool> make_query_pool(const settings& chosen, catalogue& products);

} // namespace http_server
