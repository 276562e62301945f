#include "pool/staged_shutdown.hpp"

#include "pool/core.hpp"

namespace bellows::detail {

staged_shutdown::staged_shutdown(core& pool, duration stop_for)
    : value_job({}),
      pool_(pool),
      pinned_(pool.workers().pin_core()),
      stop_for_(stop_for),
      drain_deadline_(*this, [](job& self) { static_cast<staged_shutdown&>(self).stop_pool(); }),
      stop_deadline_(*this, [](job& self) { static_cast<staged_shutdown&>(self).give_up(); }) {
    job_control(*this).ensure_details();
}

void staged_shutdown::start(duration drain_for) {
    if (!pool_.workers().crew().start_supervisor())
        throw rejected_execution(errc::no_thread, pool_.entrance().describe());
    const clock::time_point deadline = after(platform::now(), drain_for);
    pool_.tell_when_terminated(this);
    pool_.shutdown();
    drain_deadline_.arm(pool_.workers().timers(), deadline);
}

void staged_shutdown::stop_pool() noexcept {
    stop_deadline_.arm(pool_.workers().timers(), after(platform::now(), stop_for_));
    pool_.workers().faults().guard([this] { pool_.shutdown_now(); });
}

void staged_shutdown::give_up() noexcept {
    shutdown_report found;
    pool_.workers().faults().guard([&] { found.stuck = pool_.running_tasks(); });
    report(std::move(found));
}

void staged_shutdown::report(shutdown_report found) noexcept {
    if (!advance(phase::outside, phase::done)) return;
    job_control(*this).detach_from(pool_.workers());
    drain_deadline_.disarm(pool_.workers().timers());
    stop_deadline_.disarm(pool_.workers().timers());
    value.emplace(std::move(found));
    settle(errc{});
}

job_ptr<value_job<shutdown_report>> shut_down_in_stages(core& pool, duration drain, duration stop) {
    const job_ptr<staged_shutdown> state(new staged_shutdown(pool, stop));
    state->start(drain);
    return state;
}

} // namespace bellows::detail
