// The library's platform layer, on simulated threads and time.

#include "platform/system.hpp"

#include <bellows/detail/platform/block_cache.hpp>

#include <system_error>
#include <utility>

namespace bellows::model {

void mutex::lock() {
    step();
    while (locked_) sleep_on(this);
    take();
}

bool mutex::try_lock() {
    step();
    if (locked_) return false;
    take();
    return true;
}

void mutex::take() {
    note_read(this, __builtin_return_address(0));
    locked_ = true;
    acquire(this);
    trace("locks", this, 0, place::current());
}

void mutex::unlock() {
    step();
    unlock_without_a_step();
}

void mutex::unlock_without_a_step() {
    note_read(this, __builtin_return_address(0));
    trace("unlocks", this, 0, place::current());
    release(this);
    locked_ = false;
    wake_all(this);
}

void condition_variable::notify_all() {
    step();
    note_read(this, __builtin_return_address(0));
    wake_all(this);
}

void condition_variable::sleep(mutex& held, clock::time_point deadline) {
    step();
    held.unlock_without_a_step();
    sleep_on(this, deadline);
    held.lock();
}

} // namespace bellows::model

namespace bellows::detail {

// Blocks are not recycled, so that a use after free shows.
void* allocate_block(std::size_t size) { return ::operator new(size); }
void free_block(void* block, std::size_t) noexcept { ::operator delete(block); }

} // namespace bellows::detail

namespace bellows::detail::platform {
namespace {

class simulated_thread final : public thread {
public:
    explicit simulated_thread(std::function<void()> body) {
        model::spawn([life = life_, body = std::move(body)]() mutable {
            life->id = model::thread_id();
            std::exchange(body, nullptr)();
            model::release(life.get());
            life->ended = true;
            model::wake_all(life.get());
        });
        model::step();
    }

    ~simulated_thread() override { model::check(!life_, "a thread is joined or detached"); }

    void join() noexcept override {
        while (!life_->ended) model::sleep_on(life_.get());
        model::acquire(life_.get());
        life_.reset();
    }

    void detach() noexcept override { life_.reset(); }
    bool is_this_thread() const noexcept override { return life_->id == model::thread_id(); }

private:
    struct progress {
        std::uint64_t id = 0;
        bool ended = false;
    };

    std::shared_ptr<progress> life_ = std::make_shared<progress>();
};

} // namespace

clock::time_point now() noexcept { return model::now(); }
clock::time_point coarse_now() noexcept { return model::now(); }
void pause() noexcept {}
void yield() noexcept { model::give_way(); }

void wait_on(const atomic<std::uint32_t>& word, std::uint32_t expected, clock::time_point deadline) noexcept {
    model::step();
    const bool returns_early = model::choose(8) == 0;
    if (word.latest() == expected && !returns_early) model::sleep_on(&word, deadline);
}

void wake(const atomic<std::uint32_t>* word) noexcept {
    model::step();
    model::wake_all(word);
}

struct alarm::state {
    clock::time_point when = never;
};

alarm::alarm() : state_(std::make_unique<state>()) {}
alarm::~alarm() = default;

void alarm::set(clock::time_point when) noexcept {
    model::step();
    state_->when = when;
    model::wake_all(this);
}

void alarm::wait() noexcept {
    model::step();
    while (state_->when > now()) model::sleep_on(this, state_->when);
    state_->when = never;
}

void* allocate_pages(std::size_t size) { return model::allocate(size, cache_line); }

void free_pages(std::size_t, std::span<void*> blocks) noexcept {
    for (void* each : blocks) model::deallocate(each, __builtin_return_address(0));
}

std::size_t usable_cpus() { return 2; }

std::unique_ptr<thread> start_thread(std::size_t, std::function<void()> body) {
    if (model::starts_to_refuse > 0) {
        --model::starts_to_refuse;
        model::step();
        throw std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again));
    }
    return std::make_unique<simulated_thread>(std::move(body));
}

struct thread_environment::state {};

thread_environment::thread_environment(const std::vector<unsigned>&, const std::optional<std::vector<int>>&,
                                       std::size_t) {}
thread_environment::~thread_environment() = default;

void name_this_thread(const std::string&, const std::string&) noexcept {}

thread_probe thread_probe::of_this_thread() noexcept {
    return {.thread_id = static_cast<std::int64_t>(model::thread_id())};
}

// Every worker that holds up the queue counts as blocked.
void thread_environment::enter() const noexcept {}
std::chrono::nanoseconds thread_probe::cpu_time() const noexcept { return {}; }
bool thread_probe::is_runnable() const noexcept { return false; }

} // namespace bellows::detail::platform
