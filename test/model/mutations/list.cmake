# Each entry weakens one ordering or removes one second look, and names the scenario that must then fail.
# mutation(NAME SCENARIO "code before @expression@ code after" MUTANT)

set(queue queue_delivers_each_item_once_and_in_order)
set(sweep sweep_neither_loses_nor_repeats_an_item)
set(room whoever_wants_room_finds_it_or_is_told)
set(sleep work_wakes_a_worker_that_is_falling_asleep)
set(retire work_is_not_stranded_by_a_retiring_worker)
set(chain a_searcher_that_finds_work_wakes_the_next)
set(waiting a_submitter_that_waits_for_room_gets_it)
set(withdrawal a_job_that_is_withdrawn_ends_exactly_once)
set(lane a_lane_runs_all_its_tasks_within_its_cap)
set(join join_waits_for_outstanding_work_and_no_longer)
set(hand_off hand_off_never_refuses_a_lone_sequential_caller)
set(stall a_stalled_pool_grows_up_to_its_maximum)
set(closing termination_follows_every_task_that_was_let_in)
set(delayed a_delayed_job_ends_once_whatever_races_with_its_time)
set(late a_pool_does_not_end_ahead_of_a_cancellation_on_another_thread)
set(io pending_io_is_served_even_at_core_zero)

in_file(src/queue/segmented_queue.hpp)
mutation(share_tail_without_release ${queue} "visible_.store(end, @std::memory_order_release@)" ${relaxed})
mutation(read_cell_without_acquire ${queue} "source.published.load(@std::memory_order_acquire@)" ${relaxed})
mutation(read_head_without_acquire ${queue} "head = head_.load(@std::memory_order_acquire@)" ${relaxed})
mutation(read_tail_without_acquire ${queue} "tail = tail_.load(@std::memory_order_acquire@)" ${relaxed})
mutation(claim_head_without_acquire ${sweep} "(head, head + 1, @std::memory_order_acquire@" ${relaxed})
mutation(claim_tail_without_seq_cst ${sleep} "(tail, tail + 1, @std::memory_order_seq_cst@" ${acq_rel})
mutation(look_at_tail_without_seq_cst ${sleep} "std::min(tail_.load(@std::memory_order_seq_cst@)" ${acquire})

in_file(include/bellows/detail/queue/cell.hpp)
mutation(publish_without_release ${queue} "self.word, @std::memory_order_release@)" ${relaxed})

in_file(src/queue/segmented_queue.cpp)
mutation(extend_without_release ${queue} "tail_.store(tail + 1, @std::memory_order_seq_cst@)" ${relaxed})
mutation(extend_without_second_look ${queue} "if (@tail % segment_slots != 0@) return" false)
mutation(leave_header_without_release ${queue}
    "head_.store(head + 1, @std::memory_order_release@)" ${relaxed})
mutation(leave_header_without_second_look ${queue} "head % segment_slots != 0 || @!is_visible(head)@" false)
mutation(sweep_without_pausing ${sweep} "head_.fetch_or(@paused_bit@" 0)
mutation(end_sweep_without_release ${sweep} "head_.store(head, @std::memory_order_release@)" ${relaxed})

in_file(src/queue/segment.cpp)
mutation(recycle_without_ordering ${queue} "fetch_sub(count, @std::memory_order_acq_rel@)" ${relaxed})
mutation(recycle_while_a_cell_is_read ${queue} "holds.store(@segment_slots@" "segment_slots - 1")

in_file(src/queue/bound.hpp)
mutation(refuse_on_a_remembered_count bound_refuses_only_when_full
    "if (@excess_of(taken, freed) >= capacity@)" true)
mutation(admit_beyond_capacity bound_admits_no_more_than_capacity_and_seats
    "capacity) noexcept { return try_take(@capacity@, closed_bit)" "capacity + 1")
mutation(leave_without_seq_cst ${room} "freed_.fetch_add(1, @std::memory_order_seq_cst@)" ${acq_rel})
mutation(lend_without_seq_cst ${room} "freed_.fetch_add(count, @std::memory_order_seq_cst@)" ${acq_rel})

in_file(src/queue/backlog.hpp)
mutation(want_room_without_seq_cst ${room} "room_wanted_.store(true, @std::memory_order_seq_cst@)" ${release})
mutation(announce_room_without_seq_cst ${room} "room_wanted_.load(@std::memory_order_seq_cst@)" ${acquire})
mutation(pop_a_withdrawn_job ${withdrawal} "if (@!node@ || node->advance(" true)

in_file(src/queue/linked_queue.cpp)
mutation(count_linked_task_without_seq_cst ${sleep}
    "come_.fetch_add(1, @std::memory_order_seq_cst@)" ${acq_rel})

in_file(src/platform/waiting.hpp)
mutation(unpark_without_release ${withdrawal} "fetch_or(reasons, @std::memory_order_release@)" ${relaxed})
mutation(park_without_acquire ${withdrawal} "word_.exchange(0, @std::memory_order_acquire@)" ${relaxed})
mutation(spin_lock_without_release ${withdrawal} "locked_.store(false, @std::memory_order_release@)" ${relaxed})

in_file(src/scheduler/wake_state.hpp)
mutation(raise_flags_without_seq_cst work_that_arrives_as_the_watch_ends_is_watched
    "flags_, @std::memory_order_seq_cst@" ${acq_rel})
mutation(notice_without_seq_cst ${sleep} "word = word_.load(@std::memory_order_seq_cst@)" ${acquire})
mutation(end_search_without_seq_cst ${sleep} "word_.fetch_sub(1, @std::memory_order_seq_cst@)" ${acq_rel})
mutation(last_searcher_wakes_nobody ${chain} "& searchers_mask) == @1@" 99)

in_file(src/scheduler/errand_queue.hpp)
mutation(post_errand_without_seq_cst ${lane} "size_.fetch_add(1, @std::memory_order_seq_cst@)" ${acq_rel})

in_file(src/scheduler/outstanding_work.cpp)
mutation(start_io_without_seq_cst ${io} "total_.fetch_add(1, @std::memory_order_seq_cst@)" ${acq_rel})
mutation(finish_work_without_a_pin the_last_outstanding_work_may_end_the_pool
    "const pin pinned = @pool_.pin_core()@" "pin()")
mutation(finish_work_without_second_look ${join} "@pool_.lifecycle().reconsider()@" "void()")
mutation(io_starts_no_worker ${io} "&& @pool_.roster().has_no_thread()@" false)

in_file(src/scheduler/sleepers.cpp)
mutation(sleep_without_second_look ${sleep} "if (@pool_.queues().has_work()@) {" false)

in_file(src/scheduler/scheduler.hpp)
mutation(post_without_a_pin work_may_destroy_the_pool_before_its_sender_returns
    "into = @pin_core()@" "pin(pin(), this)")

in_file(src/scheduler/roster.hpp)
mutation(count_without_seq_cst ${io} "(change), @std::memory_order_seq_cst@" ${acq_rel})

in_file(src/scheduler/crew.cpp)
mutation(retire_without_second_look ${retire} "is_needed = @pool_.queues().has_work()@" false)
# Either look is enough: with this one alone, a new thread replaces the one that should have stayed.
also("worker_loop(pool_, self).run(); @pool_.notify_if_work()@" "void()")
mutation(retire_despite_pending_io ${io} "serves_io && @pool_.outstanding().may_be_io()@" false)
mutation(start_without_second_look racing_submitters_never_exceed_the_maximum
    "|| @roster.threads() != threads_seen || threads_seen >= roster.current_limits().max@" false)
mutation(failed_start_is_not_retried work_outlasts_a_failed_start
    "@pool_.timers().arm(start_retry_, platform::now() + pause_after_failed_start)@" "void()")
mutation(failed_start_tells_no_waiter a_failed_start_leaves_no_submitter_waiting
    "@pool_.tasks().announce_room()@" "void()")
mutation(declare_blocked_without_second_look a_worker_that_declares_itself_blocked_is_replaced
    "++declared_blocked_; } @pool_.notify_if_work()@" "void()")

in_file(src/scheduler/watch.cpp)
mutation(stop_watching_without_second_look ${stall} "if (@stallable_backlog() > 0@)" false)
mutation(neglect_the_reactor io_is_served_while_a_worker_is_blocked
    "@relieve_reactor(platform::now())@;" "void()")

in_file(src/scheduler/shared_reactor.hpp)
mutation(poll_beside_the_sleeper io_is_served_while_a_worker_is_blocked "if (@!own@) return" false)
mutation(sleep_in_reactor_without_seq_cst io_is_served_while_a_worker_is_blocked
    "has_sleeper_.store(true, @std::memory_order_seq_cst@)" ${release})
mutation(poll_without_seq_cst io_is_served_while_a_worker_is_blocked
    "has_sleeper_.load(@std::memory_order_seq_cst@)" ${acquire})

in_file(src/scheduler/worker_loop.cpp)
mutation(search_on_after_a_completion work_wakes_a_worker_after_a_slow_completion
    "pool_.notify_if_work(); count_item(); return @true@" io_is_ready_)
mutation(complete_while_searching work_is_served_while_a_completion_blocks
    "@stop_searching()@; count_handler();" "void()")
mutation(complete_without_ending_the_turn io_is_served_while_a_completion_blocks "@turn_->end()@" "void()")
mutation(hide_a_continuation_from_the_sleeper a_continuation_is_not_left_in_the_reactor
    "ran_handler && @pool_.io().has_sleeper()@" false)

in_file(src/scheduler/lifecycle.cpp)
mutation(terminate_without_second_look ${closing} "exiting_ = @is_drained()@" true)
mutation(reconsider_without_seq_cst ${join} "observed_.load(@std::memory_order_seq_cst@)" ${acquire})
mutation(idle_despite_a_held_place ${closing} "&& @pool_.tasks().places().occupied() == 0@"
    "pool_.tasks().empty()")
mutation(observe_without_seq_cst ${join} "is_observed, @std::memory_order_seq_cst@" ${release})
mutation(end_despite_a_disposal ${late}
    "this_thread_role()) && @disposals_.load(std::memory_order_seq_cst) == 0@" true)
mutation(dispose_without_second_look wait_idle_returns_once_nothing_is_left "@life_.reconsider()@" "void()")

in_file(src/admission/overflow.cpp)
mutation(block_without_asking_for_room ${waiting} "room_.round(); @door_.tasks().want_room()@" "void()")
mutation(suspend_without_second_look ${waiting} "was in line. @on_room()@" "void()")

in_file(src/admission/task_remover.cpp)
mutation(hand_back_without_waiting_for_entrants shutdown_now_hands_back_every_task_that_did_not_run
    "|| @backlog_.places().occupied() > 0@) {" false)

in_file(src/admission/pool_door.cpp)
mutation(publish_before_lending_a_seat ${hand_off} "if (@finisher@)" nullptr)
mutation(refuse_without_second_look hand_off_never_refuses_for_a_worker_that_is_retiring
    "if (@seen.threads == pool().roster().threads()@)" true)

in_file(src/admission/lane_door.cpp)
mutation(free_a_slot_without_second_look ${lane}
    "one_running, std::memory_order_seq_cst); @ask_for_worker()@" "void()")
mutation(free_a_slot_without_seq_cst ${lane} "fetch_sub(one_running, @std::memory_order_seq_cst@)" ${acq_rel})
mutation(look_for_a_slot_without_seq_cst ${lane} 
    "to_fill(state_.load(@std::memory_order_seq_cst@)" ${acquire})

in_file(src/convenience/schedule.cpp)
mutation(release_without_setting_the_alarm ${delayed} "return @set_alarm(pending_.next_look())@" "void()")
mutation(close_without_awaiting_a_due_job the_destructor_runs_a_job_that_is_falling_due
    "return @task.current_phase() != phase::outside@" true)

in_file(src/pool/core.cpp)
mutation(close_without_asking_for_a_due_job the_destructor_runs_a_job_that_is_falling_due
    "widened = @schedule_.due_jobs().widen_if_stuck()@" false)

in_file(src/admission/job_control.cpp)
mutation(announce_a_disposal_late ${late} "if (@job_.door_owner_ != nullptr@) disposing" false)

in_file(src/admission/job.cpp)
mutation(listen_without_second_look ${withdrawal} "std::memory_order_acq_rel) & @ready_bit@) return false" 0)

in_file(include/bellows/detail/queue/task_node.hpp)
mutation(drop_reference_without_ordering ${hand_off} "fetch_sub(1, @std::memory_order_acq_rel@)" ${relaxed})
