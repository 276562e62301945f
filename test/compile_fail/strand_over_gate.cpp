// expect: gate\(\) is for leaf tasks and has no context

#include <bellows/thread_pool.hpp>

#include <boost/asio/strand.hpp>

void misuse(bellows::thread_pool& pool) { boost::asio::make_strand(pool.gate()); }
