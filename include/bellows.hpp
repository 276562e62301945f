#pragma once

// Bellows: an elastic thread pool for Boost.Asio.

#include <bellows/bulk.hpp>
#include <bellows/lane.hpp>
#include <bellows/prometheus.hpp>
#include <bellows/resume_on.hpp>
#include <bellows/thread_pool.hpp>
