#include "platform/cgroup.hpp"
#include "platform/system.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <utility>

namespace bellows::detail::platform {

/// Room for as many CPUs as the kernel can be built for. One `cpu_set_t` stops at 1,024.
class cpu_mask {
public:
    static cpu_mask of_this_thread() noexcept {
        cpu_mask mask;
        sched_getaffinity(0, sizeof mask.sets_, mask.sets_.data());
        return mask;
    }

    void add(unsigned cpu) noexcept { CPU_SET_S(cpu, sizeof sets_, sets_.data()); }
    std::size_t count() const noexcept {
        return static_cast<std::size_t>(CPU_COUNT_S(sizeof sets_, sets_.data()));
    }
    void apply() const noexcept { sched_setaffinity(0, sizeof sets_, sets_.data()); }

private:
    std::array<cpu_set_t, 8> sets_{};
};

namespace {

class posix_thread final : public thread {
public:
    posix_thread(std::size_t stack_size, std::function<void()> body) {
        auto owned = std::make_unique<std::function<void()>>(std::move(body));
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        int error = stack_size == 0 ? 0 : pthread_attr_setstacksize(&attributes, stack_size);
        // No signal reaches it until it has taken on the pool's mask.
        sigset_t all{};
        sigset_t own{};
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &own);
        if (error == 0) error = pthread_create(&handle_, &attributes, &run, owned.get());
        pthread_sigmask(SIG_SETMASK, &own, nullptr);
        pthread_attr_destroy(&attributes);
        if (error != 0) throw std::system_error(error, std::generic_category(), "pthread_create");
        [[maybe_unused]] const auto* const now_the_threads = owned.release();
    }

    void join() noexcept override { pthread_join(handle_, nullptr); }
    void detach() noexcept override { pthread_detach(handle_); }
    bool is_this_thread() const noexcept override { return pthread_equal(handle_, pthread_self()) != 0; }

private:
    static void* run(void* body) {
        (*std::unique_ptr<std::function<void()>>(static_cast<std::function<void()>*>(body)))();
        return nullptr;
    }

    pthread_t handle_{};
};

} // namespace

std::size_t usable_cpus() {
    static const std::optional<std::size_t> quota = cgroup_cpu_limit("/");
    const std::size_t allowed = std::max<std::size_t>(cpu_mask::of_this_thread().count(), 1);
    return std::min(allowed, quota.value_or(allowed));
}

std::unique_ptr<thread> start_thread(std::size_t stack_size, std::function<void()> body) {
    return std::make_unique<posix_thread>(stack_size, std::move(body));
}

struct thread_environment::state {
    cpu_mask cpus;
    sigset_t blocked{};
};

thread_environment::thread_environment(const std::vector<unsigned>& affinity,
                                       const std::optional<std::vector<int>>& blocked_signals, std::size_t)
    : state_(std::make_unique<state>()) {
    if (affinity.empty()) state_->cpus = cpu_mask::of_this_thread();
    for (const unsigned cpu : affinity) {
        // This reads a file, so only those who set an affinity should pay for it.
        static const long cpu_count = sysconf(_SC_NPROCESSORS_CONF);
        if (cpu >= cpu_count)
            throw std::invalid_argument("bellows: affinity names CPU " + std::to_string(cpu) + "; use 0 to " +
                                        std::to_string(cpu_count - 1));
        state_->cpus.add(cpu);
    }

    sigemptyset(&state_->blocked);
    if (!blocked_signals) pthread_sigmask(SIG_SETMASK, nullptr, &state_->blocked);
    for (const int signal : blocked_signals.value_or(std::vector<int>()))
        if (sigaddset(&state_->blocked, signal) != 0)
            throw std::invalid_argument("bellows: blocked_signals holds " + std::to_string(signal) +
                                        "; use the numbers of <csignal>");
}

thread_environment::~thread_environment() = default;

void thread_environment::enter() const noexcept {
    pthread_sigmask(SIG_SETMASK, &state_->blocked, nullptr);
    state_->cpus.apply();
}

void name_this_thread(const std::string& name, const std::string& suffix) noexcept {
    std::array<char, 16> text{};
    std::size_t kept = std::min(name.size(), text.size() - 1 - suffix.size());
    // Do not cut a UTF-8 character in two.
    while (kept > 0 && (static_cast<unsigned char>(name[kept]) & 0xC0U) == 0x80U) --kept;
    std::ranges::copy(suffix, std::copy_n(name.begin(), kept, text.begin()));
    pthread_setname_np(pthread_self(), text.data());
}

thread_probe thread_probe::of_this_thread() noexcept {
    clockid_t cpu_clock = 0;
    pthread_getcpuclockid(pthread_self(), &cpu_clock);
    return {.thread_id = syscall(SYS_gettid), .cpu_clock = cpu_clock};
}

std::chrono::nanoseconds thread_probe::cpu_time() const noexcept {
    timespec time{};
    clock_gettime(static_cast<clockid_t>(cpu_clock), &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

bool thread_probe::is_runnable() const noexcept {
    std::array<char, 64> text{};
    static_cast<void>(
        std::snprintf(text.data(), text.size(), "/proc/self/task/%d/stat", static_cast<int>(thread_id)));
    const int file = open(text.data(), O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    const ssize_t size = read(file, text.data(), text.size());
    close(file);

    // The line starts "id (name) state", and the name may itself hold a parenthesis.
    const std::string_view line(text.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    const std::size_t name_end = line.rfind(')');
    return name_end != std::string_view::npos && line.substr(name_end).starts_with(") R");
}

} // namespace bellows::detail::platform
