#include "admission/job_control.hpp"

#include <bellows/this_task.hpp>

#include <stop_token>

namespace bellows::this_task {

std::stop_token stop_token() {
    const detail::thread_role& here = detail::this_thread_role();
    if (here.frame && here.frame->task)
        return detail::job_control(*here.frame->task).stop_token(here.frame->pool);
    detail::scheduler* const pool = here.frame ? here.frame->pool : here.home;
    return pool ? pool->lifecycle().stop_token() : std::stop_token();
}

bool sleep_for(duration time) {
    detail::platform::parker parker;
    const std::stop_callback on_stop(stop_token(), [&] { parker.unpark(); });
    return parker.park_until(detail::after(detail::platform::now(), time)) == 0;
}

} // namespace bellows::this_task
