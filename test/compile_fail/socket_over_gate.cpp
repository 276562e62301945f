// expect: gate\(\) is for leaf tasks

#include <bellows/thread_pool.hpp>

#include <boost/asio/ip/tcp.hpp>

void misuse(bellows::thread_pool& pool) { const boost::asio::ip::tcp::socket socket(pool.gate()); }
