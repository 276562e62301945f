#pragma once

// What the snippets in the README and the manual take for granted.

#include <bellows.hpp>

#include <boost/asio/steady_timer.hpp>

#include <functional>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

namespace asio = boost::asio;
using namespace std::chrono_literals;

extern bellows::thread_pool pool;

void work();
void use(int value);
void turn_away();
int count_rows();
asio::awaitable<void> serve_client();
