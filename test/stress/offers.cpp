#include "stress/offers.hpp"

#include <boost/asio/bind_executor.hpp>

#include <stdexcept>

namespace bellows::test {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

constexpr task_options every_option{
    .priority = 1, .label = "a label too long to be stored in place", .max_wait = 1h, .timeout = 1h};

struct completion {
    void operator()(const std::exception_ptr& failure) const {
        ++at->completions;
        at->failure = failure;
    }

    void operator()(const std::exception_ptr& thrown, const boost::system::result<void>& outcome) const {
        (*this)(thrown || outcome ? thrown : std::make_exception_ptr(rejected_execution(outcome.error())));
    }

    venue* at;
};

auto token(venue& at) { return asio::bind_executor(at.home, completion{&at}); }

void throw_if(const error_code& refusal) {
    if (refusal) throw rejected_execution(refusal);
}

} // namespace

fragile_task::fragile_task(const fragile_task& other) : history_(other.history_) {
    if (history_->failing_transfer > 0 && --history_->failing_transfer == 0)
        throw std::runtime_error("the copy failed");
    ++history_->alive;
}

bool venue::conclude() {
    home.run();
    if (result.valid()) result.wait();
    pool.wait_idle();
    try {
        if (result.valid()) std::exchange(result, {}).get();
    } catch (const std::exception&) {
        return false;
    }
    return !std::exchange(failure, nullptr);
}

const std::vector<way_in>& ways_in() {
    using task = const fragile_task&;
    static const std::vector<way_in> ways{
        {"execute", [](venue& at, task f) { at.pool.execute(f); }},
        {"execute with options", [](venue& at, task f) { at.pool.execute(f, every_option); }},
        {"try_execute", [](venue& at, task f) { throw_if(at.pool.try_execute(f)); }},
        {"submit", [](venue& at, task f) { at.result = at.pool.submit(f); }},
        {"submit with options", [](venue& at, task f) { at.result = at.pool.submit(f, every_option); }},
        {"async_submit", [](venue& at, task f) { at.pool.async_submit(f, token(at)); }},
        {"async_try_submit", [](venue& at, task f) { at.pool.async_try_submit(f, every_option, token(at)); }},
        {"gate", [](venue& at, task f) { asio::post(at.pool.gate(), f); }},
        {"schedule_after", [](venue& at, task f) { at.result = at.pool.schedule_after(0s, f); }},
        {"a lane's execute", [](venue& at, task f) { at.side.execute(f); }},
        {"a lane's submit", [](venue& at, task f) { at.result = at.side.submit(f, every_option); }},
        {"a lane's async_submit", [](venue& at, task f) { at.side.async_submit(f, token(at)); }},
        {"post", [](venue& at, task f) { asio::post(at.pool, f); }},
    };
    return ways;
}

} // namespace bellows::test
