#pragma once

#include <bellows/detail/platform/allocated.hpp>

#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace bellows::detail {

/// Calls a callable that will not be used again, and ignores its result.
template <class F>
void call_once(F& callable) {
    if constexpr (std::is_invocable_v<F&>)
        static_cast<void>(callable());
    else
        static_cast<void>(std::move(callable)());
}

/// Room for one type-erased callable. It is raw storage, so that a queue can run it in place without writing
/// to the cell: whoever holds it ends the callable's life with exactly one of `run`, `destroy` and `move_to`.
class work {
public:
    static constexpr std::size_t inline_size = 48;

    template <class F>
    static constexpr bool fits = sizeof(F) <= inline_size && alignof(F) <= alignof(void*);

    template <class F, class... Args>
        requires fits<F>
    void emplace(Args&&... args) {
        ::new (static_cast<void*>(storage_)) F(std::forward<Args>(args)...);
        operations_ = &operations_of<F>;
    }

    /// Forgets the content without destroying it.
    void clear() noexcept { operations_ = nullptr; }

    bool empty() const noexcept { return operations_ == nullptr; }

    /// Calls the callable and destroys it, also if it throws.
    void run() { operations_->run(storage_); }

    void destroy() noexcept { operations_->destroy(storage_); }

    /// Only for callables whose move cannot throw.
    void move_to(work& other) noexcept {
        other.operations_ = operations_;
        if (operations_->relocate)
            operations_->relocate(storage_, other.storage_);
        else
            std::memcpy(other.storage_, storage_, inline_size);
    }

    /// The callable, if it is an `F`.
    template <class F>
    F* target() noexcept {
        return operations_ == &operations_of<F> ? &as<F>(storage_) : nullptr;
    }

private:
    struct operations {
        void (*run)(void*);
        void (*destroy)(void*) noexcept;
        void (*relocate)(void* from, void* to) noexcept;
    };

    template <class F>
    static F& as(void* storage) noexcept {
        return *std::launder(static_cast<F*>(storage));
    }

    template <class F>
    static void run_as(void* storage) {
        struct destroy_on_exit {
            F& callable;
            ~destroy_on_exit() { callable.~F(); }
        } guard{as<F>(storage)};
        detail::call_once(guard.callable);
    }

    template <class F>
    static void destroy_as(void* storage) noexcept {
        as<F>(storage).~F();
    }

    template <class F>
    static constexpr auto relocator() noexcept -> decltype(operations::relocate) {
        if constexpr (std::is_trivially_copyable_v<F> || !std::is_nothrow_move_constructible_v<F>) {
            return nullptr;
        } else {
            return [](void* from, void* to) noexcept {
                ::new (to) F(std::move(as<F>(from)));
                destroy_as<F>(from);
            };
        }
    }

    template <class F>
    static constexpr operations operations_of{&run_as<F>, &destroy_as<F>, relocator<F>()};

    const operations* operations_;
    alignas(void*) std::byte storage_[inline_size];
};

/// A callable kept outside its `work`, in memory from `Allocator`.
template <class F, class Allocator>
class boxed {
public:
    template <class... Args>
    explicit boxed(const Allocator& allocator, Args&&... args)
        : box_(detail::allocate_object<box>(allocator, allocator, std::forward<Args>(args)...)) {}

    void operator()() {
        if constexpr (std::is_same_v<Allocator, block_allocator<void>>) {
            detail::call_once(box_->callable);
        } else {
            // Asio promises a handler that its allocator has the memory back before the call.
            F local(std::move(box_->callable));
            box_.reset();
            detail::call_once(local);
        }
    }

private:
    struct box {
        template <class... Args>
        explicit box(const Allocator& from, Args&&... args)
            : allocator(from), callable(std::forward<Args>(args)...) {}

        [[no_unique_address]] Allocator allocator;
        F callable;
    };

    struct deleter {
        void operator()(box* doomed) const noexcept { detail::delete_object(doomed->allocator, doomed); }
    };

    std::unique_ptr<box, deleter> box_;
};

/// Builds a caller's callable in a `work` of the core's choosing, once it is certain to be accepted. It
/// refers to the builder, which must outlive it.
class work_source {
public:
    template <class Builder>
        requires std::is_invocable_v<const Builder&, work&>
    work_source(const Builder& builder) noexcept
        : builder_(&builder),
          build_([](const void* erased, work& into) { (*static_cast<const Builder*>(erased))(into); }) {}

    /// Leaves `into` alone if it throws.
    void build(work& into) const { build_(builder_, into); }

private:
    const void* builder_;
    void (*build_)(const void*, work&);
};

} // namespace bellows::detail
