// Delayed and periodic jobs.

#include "scenarios/pool.hpp"

namespace bellows::model {
namespace {

BELLOWS_SCENARIO(a_periodic_job_ends_when_it_is_cancelled_or_its_pool_ends) {
    counter runs;
    pool workers(up_to(1 + choose(2)));
    const job periodic = workers.schedule(
        {.repeats = detail::timetable::repeat::with_fixed_delay, .period = 200us}, counting(runs));
    runs.await(choose(3));
    const auto end_it = [&] {
        const unsigned way = choose(3);
        if (way == 0) periodic->cancel();
        if (way == 1) workers.shutdown();
        if (way == 2) workers.stop();
    };
    in_parallel({end_it, end_it});
    check(!succeeds(periodic), "a periodic job ends with a reason");
    const unsigned final_runs = runs.value();
    workers.join();
    check(runs.value() == final_runs, "a job that has ended does not run again");
}

BELLOWS_SCENARIO(a_delayed_job_ends_once_whatever_races_with_its_time) {
    std::array<counter, 2> runs;
    std::array<job, 2> jobs;
    {
        options settings = up_to(1);
        settings.delayed_jobs = one_of({at_shutdown::keep, at_shutdown::cancel});
        pool workers(settings);
        const auto add = [&](std::size_t i) {
            jobs[i] = workers.schedule({.first_delay = one_of({0us, 1us, 200us})}, counting(runs[i]));
        };
        add(0);
        const unsigned way = choose(4);
        const auto disturb = [&] {
            if (way == 0) jobs[0]->cancel_if_not_started();
            if (way == 1) workers.shutdown();
            if (way == 2) workers.stop();
        };
        in_parallel({[&] { add(1); }, disturb});
        if (way == 0) check(succeeds(jobs[1]), "cancelling one job holds up no other");
        if (choose(2) == 0) workers.join();
    }
    for (std::size_t i = 0; i < jobs.size(); ++i) {
        check(!jobs[i] || jobs[i]->ready(), "no job outlives its pool");
        check(runs[i].value() == (jobs[i] && !jobs[i]->error() ? 1 : 0), "the outcome says whether it ran");
    }
}

BELLOWS_SCENARIO(a_pool_does_not_end_ahead_of_a_cancellation_on_another_thread) {
    options settings = up_to(1);
    settings.delayed_jobs = at_shutdown::cancel;
    auto workers = std::make_unique<pool>(settings);
    const job doomed = workers->schedule({.first_delay = 1h}, [] {});
    const auto end_pool = [&] {
        const unsigned way = choose(3);
        if (way == 0) workers->shutdown();
        if (way == 1) workers->stop();
        way == 2 ? workers.reset() : workers->join();
        check(doomed->ready(), "the job's captures are gone, and it has its outcome");
    };
    in_parallel({[&] { doomed->cancel_if_not_started(); }, end_pool});
}

BELLOWS_SCENARIO(the_destructor_runs_a_job_that_is_falling_due) {
    counter runs;
    {
        pool workers(up_to(1));
        const job delayed = workers.schedule({.first_delay = 200us}, counting(runs));
        delayed->wait_until(detail::platform::now() + 200us);
    }
    check(runs.value() == 1, "a job whose time has come is not lost");
}

} // namespace
} // namespace bellows::model
