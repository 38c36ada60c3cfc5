#include "platform/signals.h"

#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "platform/allocator.h"
#include "platform/saved_errno.h"

namespace heddle::platform {
namespace {

using Handler = void (*)(int, siginfo_t*, void*);

bool calls_handler(const struct sigaction& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

struct sigaction present_action(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action;
}

void unblock(int signal, sigset_t* original) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, signal);
  pthread_sigmask(SIG_UNBLOCK, &one, original);
}

class ChainedHandler {
 public:
  int signal() const { return signal_; }

  void install(int signal, Handler handler) {
    if (signal_ != 0) return;
    signal_ = signal;
    handler_ = handler;
    // An earlier run may have left ours in place, or behind a handler that passes signals on to it.
    // To go in front of either would close a loop.
    const struct sigaction present = present_action(signal);
    if (calls_handler(present) &&
        (present.sa_sigaction == handler || present.sa_sigaction == successor_)) {
      return;
    }
    go_in_front_of(present);
  }

  // Somebody may have set the signal to be ignored, or to its default action, since.
  void reinstall_if_reset() {
    if (const struct sigaction present = present_action(signal_); !calls_handler(present)) {
      go_in_front_of(present);
    }
  }

  // Ignoring a signal, even for a moment, discards it wherever it is pending.
  void discard_pending() const {
    if (signal_ == 0) return;
    struct sigaction ignore{};
    ignore.sa_handler = SIG_IGN;
    struct sigaction present{};
    sigaction(signal_, &ignore, &present);
    sigaction(signal_, &present, nullptr);
  }

  void remove() {
    if (signal_ == 0) return;
    const Handler present = present_action(signal_).sa_sigaction;
    successor_ = present != handler_ ? present : nullptr;
    if (present == handler_) sigaction(signal_, &earlier_, nullptr);
    signal_ = 0;
  }

  // Calls the earlier handler as the kernel would have. False if there was none.
  bool pass_on(int signal, siginfo_t* info, void* context) {
    const struct sigaction earlier = earlier_;
    if (!calls_handler(earlier)) return false;
    if ((earlier.sa_flags & SA_RESETHAND) != 0) earlier_.sa_handler = SIG_DFL;
    // The return from our handler undoes both changes to the mask.
    if ((earlier.sa_flags & SA_NODEFER) != 0) unblock(signal, nullptr);
    pthread_sigmask(SIG_BLOCK, &earlier.sa_mask, nullptr);
    if ((earlier.sa_flags & SA_SIGINFO) != 0) {
      earlier.sa_sigaction(signal, info, context);
    } else {
      earlier.sa_handler(signal);
    }
    return true;
  }

  // Lets the earlier disposition act on the signal, once the running handler returns.
  void step_aside(int signal) const {
    sigaction(signal, &earlier_, nullptr);
    raise(signal);
  }

 private:
  void go_in_front_of(const struct sigaction& present) {
    earlier_ = present;
    struct sigaction action{};
    action.sa_sigaction = handler_;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(signal_, &action, nullptr);
  }

  int signal_ = 0;
  Handler handler_ = nullptr;
  Handler successor_ = nullptr;  // What had replaced ours by the last shutdown.
  struct sigaction earlier_{};
};

constinit ChainedHandler segv_handler;
constinit ChainedHandler interrupting_handler;
constinit FaultExplainer explain_fault = nullptr;

void on_fault(int signal, siginfo_t* info, void* context) {
  if (info->si_code > 0) explain_fault(info->si_addr);
  if (!segv_handler.pass_on(signal, info, context)) segv_handler.step_aside(signal);
}

void on_interrupt(int signal, siginfo_t* info, void* context) {
  if (!is_interrupting_signal(*info)) interrupting_handler.pass_on(signal, info, context);
}

}  // namespace

void install_fault_handler(FaultExplainer explain) {
  explain_fault = explain;
  segv_handler.install(SIGSEGV, on_fault);
}

void remove_fault_handler() { segv_handler.remove(); }

SignalStack::SignalStack(bool wanted) {
  stack_t stack{};
  if (!wanted || sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
  const SavedErrno saved;
  // The kernel's own frame grows with the processor's vector registers.
  const size_t size = (size_t{64} << 10) + getauxval(AT_MINSIGSTKSZ);
  memory_ = allocate(size);
  stack = {.ss_sp = memory_, .ss_flags = 0, .ss_size = size};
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
void discard_interrupting_signals() { interrupting_handler.discard_pending(); }

void send_interrupting_signal(pthread_t thread) {
  if (const int signal = interrupting_handler.signal(); signal != 0) {
    interrupting_handler.reinstall_if_reset();
    pthread_sigqueue(thread, signal, {.sival_ptr = &interrupting_handler});
  }
}

// The runtime's own signals carry the handler's address.
bool is_interrupting_signal(const siginfo_t& info) {
  return info.si_code == SI_QUEUE && info.si_value.sival_ptr == &interrupting_handler;
}

bool can_interrupt_with(int signal) {
  // The C library keeps the numbers just below SIGRTMIN for itself.
  if (signal > SIGSYS) return signal >= SIGRTMIN && signal <= SIGRTMAX;
  return !std::ranges::count(std::array{SIGKILL, SIGSTOP, SIGSEGV, SIGBUS, SIGFPE, SIGILL}, signal);
}

UnblockedSignal::UnblockedSignal(int signal) { unblock(signal, &original_); }

UnblockedSignal::~UnblockedSignal() { pthread_sigmask(SIG_SETMASK, &original_, nullptr); }

}  // namespace heddle::platform
