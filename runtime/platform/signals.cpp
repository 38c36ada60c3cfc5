#include "platform/signals.h"

#include <unistd.h>

#include "platform/allocator.h"

namespace heddle::platform {
namespace {

using Handler = void (*)(int, siginfo_t*, void*);

class ChainedHandler {
 public:
  int signal() const { return signal_; }

  void install(int signal, Handler handler) {
    if (signal_ != 0) return;
    struct sigaction action{};
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    if (sigaction(signal, &action, &earlier_) != 0) return;
    signal_ = signal;
    handler_ = handler;
  }

  void remove() {
    struct sigaction present{};
    if (signal_ != 0 && sigaction(signal_, nullptr, &present) == 0 &&
        present.sa_sigaction == handler_) {
      sigaction(signal_, &earlier_, nullptr);
    }
    signal_ = 0;
  }

  // False if there was no handler before ours.
  bool pass_on(int signal, siginfo_t* info, void* context) const {
    if (earlier_.sa_handler == SIG_DFL || earlier_.sa_handler == SIG_IGN) return false;
    if ((earlier_.sa_flags & SA_SIGINFO) != 0) {
      earlier_.sa_sigaction(signal, info, context);
    } else {
      earlier_.sa_handler(signal);
    }
    return true;
  }

  // Lets the earlier disposition act on the signal, once the running handler returns.
  void step_aside(int signal) const {
    sigaction(signal, &earlier_, nullptr);
    raise(signal);
  }

 private:
  int signal_ = 0;
  Handler handler_ = nullptr;
  struct sigaction earlier_{};
};

constinit ChainedHandler segv_handler;
constinit ChainedHandler interrupting_handler;
constinit FaultExplainer explain_fault = nullptr;

void on_fault(int signal, siginfo_t* info, void* context) {
  if (info->si_code > 0) explain_fault(info->si_addr);
  if (!segv_handler.pass_on(signal, info, context)) segv_handler.step_aside(signal);
}

// The runtime's own signals carry the handler's address, which tells them from the host's.
void on_interrupt(int signal, siginfo_t* info, void* context) {
  if (info->si_code != SI_QUEUE || info->si_value.sival_ptr != &interrupting_handler) {
    interrupting_handler.pass_on(signal, info, context);
  }
}

}  // namespace

void install_fault_handler(FaultExplainer explain) {
  explain_fault = explain;
  segv_handler.install(SIGSEGV, on_fault);
}

void remove_fault_handler() { segv_handler.remove(); }

SignalStack::SignalStack(bool wanted) {
  constexpr size_t kSize = size_t{64} << 10;
  stack_t stack{};
  if (!wanted || sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
  memory_ = allocate(kSize);
  stack = {.ss_sp = memory_, .ss_flags = 0, .ss_size = kSize};
  if (memory_ != nullptr) sigaltstack(&stack, nullptr);
}

SignalStack::~SignalStack() {
  if (memory_ == nullptr) return;
  const stack_t none{.ss_flags = SS_DISABLE};
  sigaltstack(&none, nullptr);
  deallocate(memory_);
}

void install_interrupting_handler(int signal) {
  interrupting_handler.install(signal, on_interrupt);
}
void remove_interrupting_handler() { interrupting_handler.remove(); }

void send_interrupting_signal(pthread_t thread) {
  if (const int signal = interrupting_handler.signal(); signal != 0) {
    pthread_sigqueue(thread, signal, {.sival_ptr = &interrupting_handler});
  }
}

UnblockedSignal::UnblockedSignal(int signal) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, signal);
  pthread_sigmask(SIG_UNBLOCK, &one, &original_);
}

UnblockedSignal::~UnblockedSignal() { pthread_sigmask(SIG_SETMASK, &original_, nullptr); }

}  // namespace heddle::platform
