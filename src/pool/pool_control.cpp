// The public faces of the core. A call that can run or destroy a task keeps its own reference to the core,
// since that task may destroy the pool.

#include "pool/core.hpp"
#include "pool/validation.hpp"

#include <bellows/detail/convenience/core_access.hpp>
#include <bellows/pool_control.hpp>

#include <set>

namespace bellows {
namespace {

std::size_t cpus_for(const options& settings) {
    const std::size_t chosen = std::set(settings.affinity.begin(), settings.affinity.end()).size();
    return chosen > 0 ? chosen : detail::platform::usable_cpus();
}

} // namespace

void pool_control::close() noexcept { core_->close(); }
void pool_control::shutdown() { std::shared_ptr(core_)->shutdown(); }
std::vector<task> pool_control::shutdown_now() { return std::shared_ptr(core_)->shutdown_now(); }
void pool_control::stop() { shutdown_now(); }
void pool_control::join() { std::shared_ptr(core_)->workers().lifecycle().join(); }
void pool_control::wait_idle() { std::shared_ptr(core_)->workers().lifecycle().wait_idle(); }
void pool_control::attach() { std::shared_ptr(core_)->workers().crew().attach(); }
pool_state pool_control::state() const noexcept { return core_->workers().lifecycle().state(); }
void pool_control::reconfigure(const changes& wanted) { std::shared_ptr(core_)->reconfigure(wanted); }
options pool_control::configuration() const { return core_->configuration(); }
pool_stats pool_control::stats() const { return std::shared_ptr(core_)->stats(); }
bool pool_control::prestart_core_thread() { return std::shared_ptr(core_)->workers().crew().prestart(); }

bool pool_control::await_termination(duration limit) {
    return std::shared_ptr(core_)->workers().lifecycle().await_termination(
        detail::after(detail::platform::now(), limit));
}

std::size_t pool_control::prestart_core_threads() {
    const std::shared_ptr pinned = core_;
    // Counted in advance, since threads that time out at once would keep the pool below core for ever.
    const std::size_t most = pinned->workers().placement_limits().core;
    std::size_t started = 0;
    while (started < most && pinned->workers().crew().prestart()) ++started;
    return started;
}

namespace detail {

std::shared_ptr<core> make_core(std::unique_ptr<reactor> source) {
    return make_core(std::move(source), options{});
}

std::shared_ptr<core> make_core(std::unique_ptr<reactor> source, std::size_t threads) {
    return core::make(sized(threads), platform::usable_cpus(), std::move(source));
}

std::shared_ptr<core> make_core(std::unique_ptr<reactor> source, const options& settings) {
    const std::size_t cpus = cpus_for(settings);
    return core::make(resolved(settings, cpus), cpus, std::move(source));
}

scheduler& scheduler_of(core& pool) noexcept { return pool.workers(); }
reactor& reactor_of(core& pool) noexcept { return pool.workers().io().get(); }
door& door_of(core& pool) noexcept { return pool.entrance(); }
std::shared_ptr<door> make_lane(core& pool, lane_options settings) {
    return pool.make_lane(std::move(settings));
}
lane_stats stats_of_lane(door& lane) { return static_cast<lane_door&>(lane).stats(); }
void schedule_job(core& pool, job& task, const timetable& when) { pool.scheduled_jobs().add(task, when); }

} // namespace detail
} // namespace bellows
