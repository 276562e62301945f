#include "admission/job_control.hpp"
#include "admission/task_remover.hpp"

#include "platform/scope_exit.hpp"

#include <bellows/task.hpp>

#include <functional>
#include <utility>

namespace bellows {

using detail::job_control;

task::task() noexcept = default;
task::task(task&& other) noexcept = default;

task& task::operator=(task&& other) noexcept {
    task taken(std::move(other));
    std::swap(content_, taken.content_);
    return *this;
}

task::~task() {
    if (content_ && content_->node()) job_control(*content_->node()).withdraw(errc::shut_down);
}

task_info task::info() const {
    return content_ && content_->node() ? job_control(*content_->node()).info() : task_info();
}

void task::operator()() {
    if (!content_) throw std::bad_function_call();
    const std::unique_ptr<detail::queued_task> content = std::move(content_);
    if (!content->node()) {
        const detail::frame_scope frame(nullptr, nullptr);
        return content->run();
    }

    detail::job& handed_back = *job_control::of(content->node());
    if (!handed_back.advance(detail::phase::handed_back, detail::phase::running)) return;
    job_control control(handed_back);
    const detail::scope_exit finish([&] {
        const errc outcome = control.stop_running();
        control.destroy_body();
        control.finish(outcome);
    });
    control.invoke(nullptr);
}

detail::queued_task& detail::task_access::append_to(std::vector<task>& tasks) {
    task empty;
    empty.content_ = std::make_unique<queued_task>();
    return *tasks.emplace_back(std::move(empty)).content_;
}

bool detail::task_access::is_portable(const task& handed_back) noexcept {
    job* const identity = job_control::of(handed_back.content_->node());
    return !identity || job_control(*identity).is_portable();
}

} // namespace bellows
