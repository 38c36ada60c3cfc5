// Callbacks: posted without a lock, and run by one green thread for each band.
//
// A post sets the callback's flag, then its level's bit, then adds a wake token to the band's, and
// then looks whether the worker rests. A worker announces its rest and then looks for such tokens.
// All are sequentially consistent, so at least one sees the other. A post may end a park but never
// claims a worker or releases a token, either of which can lead to a lock.
//
// The runner is dormant between callbacks, and a worker seats it with one in hand. It runs at the
// top of its band, and that is all that keeps the band's threads from preempting it.
#pragma once

#include "sched/priority/bands.h"

namespace heddle::sched::priority {

// Wakes a worker for posts that found only vacant ones, which it takes a lock to start.
void wake_workers_for_posts();
// After a resize: a post does not look at the workers that were retired.
void rouse_for_uncollected_posts();

// The rest needs the kernel's lock.

// By a worker of the band, before it chooses.
void collect_posts(Band& band);
// The level of the callback that could start now, or kNoLevel. It knows only of collected posts.
Level due_level(Band& band);
size_t count_due_callbacks(const Band& band);
bool may_run_callbacks_of(const Band& band, const Worker& worker);
// Gives the runner the first callback at that level, and returns it to be seated.
Standing& start_callback(Band& band, Level level);

void note_end_of_runner(Decision& decision, const Standing& runner);
// For a shutdown: the runners end.
void dismiss_runners();
// At shutdown, and in a forked child.
void unbind_all_callbacks();

}  // namespace heddle::sched::priority
