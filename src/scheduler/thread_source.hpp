#pragma once

#include "platform/std_thread.hpp"
#include "platform/system.hpp"

#include <bellows/options.hpp>

#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace bellows::detail {

/// Starts a pool's threads as its options describe them. Both starts throw if they fail.
class thread_source {
public:
    explicit thread_source(const options& settings)
        : environment_(settings.affinity, settings.blocked_signals, settings.stack_size),
          factory_(settings.thread_factory),
          name_(settings.name),
          stack_size_(settings.stack_size) {}

    std::unique_ptr<platform::thread> start_worker(std::function<void()> body) {
        const std::uint64_t number = started_.fetch_add(1, std::memory_order_relaxed) + 1;
        std::function<void()> dressed = dress("-" + std::to_string(number), std::move(body));
        if (factory_) return std::make_unique<platform::std_thread>(factory_, std::move(dressed));
        return platform::start_thread(stack_size_, std::move(dressed));
    }

    std::unique_ptr<platform::thread> start_supervisor(std::function<void()> body) {
        return platform::start_thread(0, dress("-sup", std::move(body)));
    }

private:
    std::function<void()> dress(std::string suffix, std::function<void()> body) {
        return [this, suffix = std::move(suffix), body = std::move(body)] {
            environment_.enter();
            platform::name_this_thread(name_, suffix);
            body();
        };
    }

    platform::thread_environment environment_;
    std::function<std::thread(std::function<void()>)> factory_;
    std::string name_;
    std::size_t stack_size_;
    platform::atomic<std::uint64_t> started_{0};
};

} // namespace bellows::detail
