#include "corelib/process/signal_names.h"

#include <csignal>

#include "corelib/hash/hash.h"
#include "corelib/object/error.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

struct NamedSignal {
  const char* name;
  int number;
};

// Where a signal has two names, the usual one comes first.
constexpr NamedSignal kSignals[] = {
    {"EXIT", 0},       {"HUP", SIGHUP},     {"INT", SIGINT},   {"QUIT", SIGQUIT},
    {"ILL", SIGILL},   {"TRAP", SIGTRAP},   {"ABRT", SIGABRT}, {"IOT", SIGIOT},
    {"FPE", SIGFPE},   {"KILL", SIGKILL},   {"BUS", SIGBUS},   {"SEGV", SIGSEGV},
    {"SYS", SIGSYS},   {"PIPE", SIGPIPE},   {"ALRM", SIGALRM}, {"TERM", SIGTERM},
    {"URG", SIGURG},   {"STOP", SIGSTOP},   {"TSTP", SIGTSTP}, {"CONT", SIGCONT},
    {"CHLD", SIGCHLD}, {"CLD", SIGCLD},     {"TTIN", SIGTTIN}, {"TTOU", SIGTTOU},
    {"IO", SIGIO},     {"XCPU", SIGXCPU},   {"XFSZ", SIGXFSZ}, {"VTALRM", SIGVTALRM},
    {"PROF", SIGPROF}, {"WINCH", SIGWINCH}, {"USR1", SIGUSR1}, {"USR2", SIGUSR2},
    {"PWR", SIGPWR},   {"POLL", SIGPOLL},
};

}  // namespace

const char* signal_name(int64_t number) {
  for (const NamedSignal& signal : kSignals) {
    if (signal.number == number) return signal.name;
  }
  return nullptr;
}

int signal_named(std::string_view name) {
  if (name.starts_with("SIG")) name.remove_prefix(3);
  for (const NamedSignal& signal : kSignals) {
    if (signal.name == name) return signal.number;
  }
  raise(eArgumentError, "unsupported signal 'SIG%.*s'", static_cast<int>(name.size()), name.data());
}

Hash* signal_list() {
  Hash* list = new_hash();
  for (const auto [name, number] : kSignals) hash_set(list, string_new(name), fixnum(number));
  return list;
}

}  // namespace rb
