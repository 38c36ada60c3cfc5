// Start-up of Process and Signal, and what a process knows of itself.
#include "corelib/process/classes.h"

#include <unistd.h>

#include "corelib/kernel/boot.h"
#include "corelib/object/define.h"
#include "corelib/object/global.h"

namespace rb {

Class* mProcess;

namespace {

int checked(int result) {
  if (result < 0) raise_errno(HD_ERRNO);
  return result;
}

template <SymbolLiteral Name>
Value call_kernel(Value, Args args) {
  return send_args(mKernel, operator""_sym < Name>(), args);
}

void define_identity() {
  define_global("$$", kNil, [](Global*) { return fixnum(getpid()); }, read_only_global);
  def_module_function(mProcess, "pid", [](Value) { return getpid(); });
  def_module_function(mProcess, "ppid", [](Value) { return getppid(); });
  def_module_function(mProcess, "uid", [](Value) { return getuid(); });
  def_module_function(mProcess, "euid", [](Value) { return geteuid(); });
  def_module_function(mProcess, "gid", [](Value) { return getgid(); });
  def_module_function(mProcess, "egid", [](Value) { return getegid(); });
  def_module_function(mProcess, "getpgrp", [](Value) { return getpgrp(); });
  def_module_function(mProcess, "setsid", [](Value) { return checked(setsid()); });
  def_module_function(mProcess, "getpgid", [](Value, int pid) { return checked(getpgid(pid)); });
  def_module_function(mProcess, "setpgid",
                      [](Value, int pid, int group) { return checked(setpgid(pid, group)); });
}

}  // namespace

void init_process() {
  mProcess = define_module("Process");
  def_singleton(mProcess, "exit", call_kernel<"exit">);
  def_singleton(mProcess, "exit!", call_kernel<"exit!">);
  def_singleton(mProcess, "abort", call_kernel<"abort">);
  define_identity();
  define_process_status();
  define_child_waits();
  define_commands();
  define_fork();
  define_clocks();
  define_signals();
}

}  // namespace rb
