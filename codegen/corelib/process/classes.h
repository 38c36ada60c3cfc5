// The parts of init_process, each of which defines one group of methods.
#pragma once

namespace rb {

struct Class;

extern Class* mProcess;

void define_process_status();
void define_child_waits();
void define_commands();
void define_fork();
void define_clocks();
void define_signals();

}  // namespace rb
