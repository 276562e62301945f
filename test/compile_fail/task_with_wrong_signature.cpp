// expect: task_callable

#include <bellows/thread_pool.hpp>

void misuse(bellows::thread_pool& pool) {
    pool.execute([](int) {});
}
