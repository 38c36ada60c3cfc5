// The parts of the module Heddle, each of which defines one feature of the runtime under it.
#pragma once

namespace rb {

struct Class;

void define_deadlocks(Class* heddle);
void define_scheduling(Class* heddle);
void define_bands(Class* heddle);
void define_semaphore(Class* heddle);
void define_event_flags(Class* heddle);
void define_mailbox(Class* heddle);
void define_select(Class* heddle);
void define_alarm(Class* heddle);
void define_limits(Class* heddle);
void define_transactions(Class* heddle);
void define_sparks(Class* heddle);
void define_statistics(Class* heddle);
void define_census(Class* heddle);

}  // namespace rb
