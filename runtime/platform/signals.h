// The two signal handlers that the runtime itself may need. Each passes on what is not meant for
// it to the handler that it found, and is removed at shutdown unless the host has replaced it.
#pragma once

#include <pthread.h>

#include <csignal>

namespace heddle::platform {

// `explain` is called for each SIGSEGV, and returns if the fault is not the runtime's.
using FaultExplainer = void (*)(const void* address);
void install_fault_handler(FaultExplainer explain);
void remove_fault_handler();

// Gives this OS thread an alternate signal stack for a while, unless it has one. A handler for a
// stack overflow can run nowhere else.
class SignalStack {
 public:
  explicit SignalStack(bool wanted);
  SignalStack(const SignalStack&) = delete;
  ~SignalStack();

 private:
  void* memory_ = nullptr;
};

// A handler that does nothing but make system calls fail with EINTR. Installing it again is free.
void install_interrupting_handler(int signal);
void remove_interrupting_handler();
void send_interrupting_signal(pthread_t thread);
// Those that have been sent and have not arrived yet.
void discard_interrupting_signals();
// Tells a signal of send_interrupting_signal from anybody else's.
bool is_interrupting_signal(const siginfo_t& info);
// False for a signal that cannot be handled, or that reports a fault.
bool can_interrupt_with(int signal);

// Unblocks a signal on this OS thread for a while.
class UnblockedSignal {
 public:
  explicit UnblockedSignal(int signal);
  UnblockedSignal(const UnblockedSignal&) = delete;
  ~UnblockedSignal();

 private:
  sigset_t original_;
};

}  // namespace heddle::platform
