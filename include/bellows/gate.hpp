#pragma once

#include <bellows/detail/admission/callable_job.hpp>
#include <bellows/detail/admission/entrance.hpp>
#include <bellows/executor.hpp>

#include <boost/asio/execution_context.hpp>

#include <concepts>
#include <utility>

namespace bellows {

/// A door in the shape of an executor: `asio::post(pool.gate(), f)` is bounded and meets the policy. It is
/// for leaf tasks only, since Asio does not survive the refusal of a continuation. It must not be used after
/// its pool, or the last handle of its lane, is destroyed.
///
/// @par Errors
/// As `doors::execute`. Under `blocking.never`, which `post` and `defer` require, a verdict to run the task
/// here or to wait is a refusal.
/// @par Thread safety
/// Distinct objects: safe. Shared objects: safe, but for assignment.
class gate_executor : detail::asio_lookup {
    using blocking_t = detail::execution::blocking_t;
    using outstanding_work_t = detail::execution::outstanding_work_t;

public:
    template <task_callable F>
    void execute(F&& function) const {
        detail::offer_task(*door_, detail::plain_task_builder(std::forward<F>(function)), nullptr, caller_);
    }

    gate_executor require(blocking_t::never_t) const noexcept {
        return {*door_, detail::caller::cannot_wait};
    }
    gate_executor require(blocking_t::possibly_t) const noexcept { return {*door_, detail::caller::blocks}; }

    constexpr blocking_t query(blocking_t) const noexcept {
        return caller_ == detail::caller::blocks ? blocking_t(blocking_t::possibly)
                                                 : blocking_t(blocking_t::never);
    }

    friend bool operator==(const gate_executor& a, const gate_executor& b) noexcept {
        return a.door_ == b.door_ && a.caller_ == b.caller_;
    }

    // These two are declared so that a misuse reaches the explanation instead of a failed overload.

    template <std::same_as<outstanding_work_t::tracked_t> Tracked>
    gate_executor require(Tracked) const noexcept {
        static_assert(
            sizeof(Tracked) == 0,
            "bellows: gate() is for leaf tasks and cannot track work for an I/O handler, a work guard "
            "or co_spawn, since Asio does not survive their refusal. Use get_executor().");
        return *this;
    }

    template <std::same_as<detail::execution::context_t> Context>
    boost::asio::execution_context& query(Context) const noexcept {
        static_assert(
            sizeof(Context) == 0,
            "bellows: gate() is for leaf tasks and has no context for a strand, a socket or co_spawn, "
            "since Asio does not survive their refusal. Use get_executor().");
        std::terminate();
    }

private:
    friend class doors;

    gate_executor(detail::door& entrance, detail::caller who) noexcept : door_(&entrance), caller_(who) {}

    detail::door* door_;
    detail::caller caller_;
};

} // namespace bellows
