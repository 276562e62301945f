#pragma once

#include <bellows/detail/admission/job.hpp>
#include <bellows/detail/config.hpp>

#include <cstddef>
#include <memory>

namespace bellows::detail {

/// Hands jobs back in the order in which they become ready. Thread-safe.
class BELLOWS_DECL completion_order {
public:
    completion_order();
    ~completion_order();

    completion_order(const completion_order&) = delete;
    completion_order& operator=(const completion_order&) = delete;

    void add(job& task);

    /// Null at the deadline; without one, null if no job is left.
    job_ptr<> take(clock::time_point deadline);

    std::size_t size() const noexcept;
    void cancel_all();

private:
    struct state;
    std::unique_ptr<state> state_;
};

} // namespace bellows::detail
