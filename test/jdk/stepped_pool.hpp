#pragma once

#include "held_tasks.hpp"
#include "trace.hpp"

#include <bellows/thread_pool.hpp>

#include <stdexcept>
#include <string>
#include <vector>

namespace bellows::test::jdk {

/// The pool was still in motion when only a fault could explain it.
class unsettled : public std::runtime_error {
public:
    using runtime_error::runtime_error;
};

/// A pool driven one step at a time through its public interface. It never sees what the trace expects.
class stepped_pool {
public:
    explicit stepped_pool(options settings);
    ~stepped_pool();

    /// Acts, waits until nothing more can happen, and looks. Throws `unsettled`.
    observation perform(const action& input);

private:
    /// Returns the outcome, and notes in `seen` the tasks that the action dropped or handed back.
    std::string apply(const action& input, observation& seen);

    std::string submit(const action& input, observation& seen);
    std::string resize(const changes& wanted);
    void expire_idle_workers();

    void settle();
    bool is_at_rest();

    held_tasks tasks_;
    thread_pool pool_;
};

} // namespace bellows::test::jdk
