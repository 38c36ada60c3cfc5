// Command: a child process to start, as the arguments of Process.spawn describe it.
#pragma once

#include "corelib/object/buffer.h"
#include "corelib/object/call.h"
#include "heddle/io.h"

namespace rb {

struct Array;
struct Hash;

// It lives on the stack, has no destructor, and holds no descriptor outside `start`.
class Command {
 public:
  // `[env,] command_line [,options]` or `[env,] program, *arguments [,options]`.
  explicit Command(Args args);

  // Removes an option that is the caller's own. Nil if it was not given.
  Value take_option(Value name);
  // Gives the child's descriptor `target` the open file `source`, unless the options say otherwise.
  void redirect(int target, int source);

  struct Started {
    int pid;
    Value error;  // If the program could not be run: an exception, and `$?` shows status 127.
  };
  Started try_start();
  int start();
  // Kernel#exec. It raises if the program cannot be run.
  [[noreturn]] void replace_this_process();

  // For messages: the command line, or the program.
  const char* name() const { return name_; }

 private:
  void parse_command_line(Value line);
  void parse_program(Args args);
  void apply_option(Value key, Value value);
  Value source_for(Value target, Value action);
  int open_for_child(Value target, Array* file);
  char** environment() const;
  hd_child_options prepare();
  Value error_for(int number) const;
  void close_opened();
  Started spawn();

  const char* name_ = nullptr;
  const char* program_ = nullptr;
  Array* arguments_;
  Hash* environment_changes_ = nullptr;
  Hash* options_;
  // From the child's descriptor to ours, to -1 to close it, or to `[another of the child's]`.
  Hash* redirections_;
  ValueBuffer opened_;
  const char* directory_ = nullptr;
  bool inherits_environment_ = true;
  Value process_group_;  // Nil to stay in ours.
};

}  // namespace rb
