// Signal.trap and Process.kill. The runtime queues a signal and interrupts the main thread, which
// runs the handler as ordinary code.
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "corelib/hash/hash.h"
#include "corelib/kernel/program.h"
#include "corelib/object/define.h"
#include "corelib/object/model.h"
#include "corelib/process/classes.h"
#include "corelib/process/signal_names.h"
#include "corelib/string/string.h"
#include "corelib/thread/thread.h"
#include "heddle/deadlock.h"
#include "heddle/io.h"

namespace rb {
namespace {

constexpr int kExitSignal = 0;
// Unless it is trapped, this one dumps every thread, and the program goes on.
constexpr int kDumpSignal = SIGQUIT;
// Unless they are trapped, these raise SignalException in the main thread.
constexpr int kRaisingSignals[] = {SIGHUP, SIGINT, SIGALRM, SIGTERM, SIGUSR1, SIGUSR2};
constexpr int kReservedSignals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGVTALRM};

// By signal: something to call; nil to ignore it; or :DEFAULT, :SYSTEM_DEFAULT, :IGNORE or :EXIT.
// A root, written under the model lock.
Value handlers[NSIG];

template <size_t Size>
bool is_among(int number, const int (&signals)[Size]) {
  for (const int each : signals) {
    if (each == number) return true;
  }
  return false;
}

Value default_handler(int number) {
  if (number == SIGPIPE || number == kExitSignal) return kNil;
  return is_among(number, kRaisingSignals) || number == SIGCHLD || number == kDumpSignal
             ? "DEFAULT"_sym
             : "SYSTEM_DEFAULT"_sym;
}

bool is_dump(int number, Value handler) {
  return number == kDumpSignal && handler == "DEFAULT"_sym;
}

bool is_ignored(Value handler) { return handler.is_nil() || handler == "IGNORE"_sym; }

bool is_watched(int number, Value handler) {
  return !is_ignored(handler) && handler != "SYSTEM_DEFAULT"_sym &&
         (handler != "DEFAULT"_sym || number != SIGCHLD);
}

// Tells the OS what to do with the signal. Returns an errno value, or 0.
int install(int number, Value handler) {
  if (number == kExitSignal) return 0;
  if (!is_watched(number, handler)) {
    hd_signal_unwatch(number);
    return std::signal(number, is_ignored(handler) ? SIG_IGN : SIG_DFL) == SIG_ERR ? HD_ERRNO : 0;
  }
  if (is_dump(number, handler)) return hd_dump_threads_on_signal(number) == HD_OK ? 0 : HD_ERRNO;
  return hd_signal_watch(number, main_thread()->handle, kInterruptSignal) == HD_OK ? 0 : HD_ERRNO;
}

void raise_signal_exception(int number) {
  const Value error = number == SIGINT ? send(eInterrupt, "new"_sym, string_new())
                                       : send(eSignalException, "new"_sym, fixnum(number));
  // While the program is ending, the main thread counts as dead but must still be stopped.
  if (!is_alive(main_thread())) raise(error);
  raise_in_thread(main_thread(), error);
}

void run_handler(int number, Value handler) {
  if (handler == "EXIT"_sym) {
    send(mKernel, "exit"_sym);
  } else if (handler == "DEFAULT"_sym) {
    if (is_among(number, kRaisingSignals)) raise_signal_exception(number);
  } else if (!handler.is_nil() && !handler.is_symbol()) {
    send(handler, "call"_sym, fixnum(number));
  }
}

void dispatch_signals() {
  while (const int number = hd_signal_take()) {
    const Outcome outcome = protect([&] {
      run_handler(number, load(handlers[number]));
      return kNil;
    });
    if (outcome.unwound) {
      Thread* thread = current_thread();
      store(thread, thread->last_interrupt, outcome.value);  // It cuts in as Thread#raise does.
      hd_interrupt(hd_self(), kInterruptSignal);
      unwind(outcome.value);
    }
  }
}

std::string_view name_of(Value signal) {
  if (signal.is_symbol()) return symbol_name(signal);
  const Value name = try_convert(signal, cString, "to_str"_sym);
  if (name.is_nil()) raise(eArgumentError, "bad signal type %s", class_name_of(signal));
  return as<String>(name)->view();
}

int trappable_signal(Value signal) {
  const int64_t given = signal.is_fixnum() ? signal.as_fixnum() : signal_named(name_of(signal));
  if (given < 0 || given >= NSIG) raise(eArgumentError, "invalid signal number (%ld)", given);
  const auto number = static_cast<int>(given);
  if (is_among(number, kReservedSignals)) {
    raise(eArgumentError, "can't trap reserved signal: SIG%s", signal_name(number));
  }
  return number;
}

Value handler_from(int number, Value command) {
  if (!command.is_symbol() && !is<String>(command)) return command;
  const std::string_view text = name_of(command);
  if (text.empty() || text == "IGNORE" || text == "SIG_IGN") return "IGNORE"_sym;
  if (text == "DEFAULT" || text == "SIG_DFL") return default_handler(number);
  if (text == "SYSTEM_DEFAULT" || text == "EXIT") return intern(text);
  raise(eNotImplementedError, "a trap handler cannot be a string of code");
}

Value signal_trap(Value, Value signal, Optional command, Block block) {
  const int number = trappable_signal(signal);
  if (!command.given() && !block) {
    raise(eArgumentError, "tried to create Proc object without a block");
  }
  const Value handler = handler_from(number, command.value_or(block.proc));
  Value previous;
  int error = 0;
  {
    // The main thread may see the signal as soon as it is watched, so the handler comes first.
    const ModelLock lock;
    previous = handlers[number];
    store(nullptr, handlers[number], handler);
    error = install(number, handler);
    if (error != 0) store(nullptr, handlers[number], previous);
  }
  if (error != 0) {
    TextBuffer name;
    name << "SIG" << (signal_name(number) != nullptr ? signal_name(number) : "");
    raise_errno(error, name.c_str());
  }
  return previous.is_symbol() ? symbol_to_string(previous) : previous;
}

// A negative signal, or a name that starts with "-", goes to process groups.
size_t process_kill(Value, Args args) {
  check_arity(args.size(), 2, kUnlimited);
  int number = 0;
  if (args[0].is_fixnum()) {
    number = to_int32(args[0]);
  } else {
    const std::string_view name = name_of(args[0]);
    number = name.starts_with('-') ? -signal_named(name.substr(1)) : signal_named(name);
  }
  for (const Value target : args.drop(1)) {
    const int pid = to_int32(target);
    // The dump must not come after the program has ended.
    if (pid == getpid() && is_dump(number, load(handlers[kDumpSignal]))) {
      hd_dump_threads();
      continue;
    }
    // Unlike kill(), raise() has queued the signal by the time it returns.
    const int result = number < 0        ? killpg(pid, -number)
                       : pid == getpid() ? std::raise(number)
                                         : kill(pid, number);
    if (result != 0) raise_errno(HD_ERRNO);
    // The runtime would announce it only a little later, when the main thread has moved on.
    if (pid == getpid() && number > 0 && is_watched(number, load(handlers[number]))) {
      hd_interrupt(main_thread()->handle, kInterruptSignal);
    }
  }
  poll();
  return args.size() - 1;
}

// A signal that the parent process ignored stays ignored, as under `nohup`. A dump harms nobody,
// and is most wanted of the background jobs for which a shell ignores its signal.
void install_default_handlers() {
  add_root(handlers);
  for (int number = 0; number < NSIG; ++number) handlers[number] = default_handler(number);
  install(SIGPIPE, kNil);
  install(kDumpSignal, handlers[kDumpSignal]);
  for (const int number : kRaisingSignals) {
    struct sigaction inherited = {};
    sigaction(number, nullptr, &inherited);
    if (inherited.sa_handler == SIG_IGN) {
      handlers[number] = "IGNORE"_sym;
    } else {
      install(number, handlers[number]);
    }
  }
}

}  // namespace

void define_signals() {
  set_signal_dispatcher(dispatch_signals);
  install_default_handlers();
  program_hooks.run_exit_trap = [] { run_handler(kExitSignal, load(handlers[kExitSignal])); };

  Class* module = define_module("Signal");
  def_module_function(module, "trap", signal_trap);
  def_module_function(mKernel, "trap", signal_trap);
  def_module_function(module, "list", [](Value) { return signal_list(); });
  def_module_function(module, "signame", [](Value, int64_t number) {
    const char* name = signal_name(number);
    return name != nullptr ? string_new(name) : nullptr;
  });
  def_module_function(mProcess, "kill", process_kill);
}

}  // namespace rb
