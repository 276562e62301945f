#pragma once

// Bellows: an elastic thread pool for Boost.Asio.

#include <bellows/bulk.hpp>
#include <bellows/lane.hpp>
#include <bellows/prometheus.hpp>
#include <bellows/resume_on.hpp>
#include <bellows/thread_pool.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/strand.hpp>

namespace bellows {

// As in thread_pool.hpp: for unqualified calls on the pool or its executor.
using boost::asio::co_spawn;
using boost::asio::make_strand;

} // namespace bellows
