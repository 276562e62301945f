#include <bellows/options.hpp>

namespace bellows {

options fixed(std::size_t threads) { return {.core_threads = threads, .max_threads = threads}; }
options cached(std::size_t max_threads) {
    return {.core_threads = 0, .max_threads = max_threads, .capacity = 0};
}
options single() { return fixed(1); }
options scheduled(std::size_t threads) { return fixed(threads); }

} // namespace bellows
