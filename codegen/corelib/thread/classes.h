// The parts of init_thread, each of which defines one group of methods.
#pragma once

namespace rb {

void define_thread_life_cycle();
void define_thread_state();
void define_thread_locals();
void define_thread_group();
void define_interrupts();
void define_sleep();
void define_fiber();
void define_mutex();
void define_condition_variable();
void define_monitor();
void define_queues();
void define_timeout();

}  // namespace rb
