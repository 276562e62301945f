// expect: gate\(\) is for leaf tasks and cannot track work

#include <bellows/thread_pool.hpp>

#include <boost/asio/executor_work_guard.hpp>

void misuse(bellows::thread_pool& pool) { const auto guard = boost::asio::make_work_guard(pool.gate()); }
