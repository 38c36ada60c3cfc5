// The ways to run a command: spawn, exec, system, backticks and IO.popen.
#include <fcntl.h>
#include <unistd.h>

#include "corelib/array/array.h"
#include "corelib/hash/hash.h"
#include "corelib/io/io.h"
#include "corelib/io/system_call.h"
#include "corelib/object/define.h"
#include "corelib/process/child.h"
#include "corelib/process/classes.h"
#include "corelib/process/command.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

struct Directions {
  bool reads;
  bool writes;
};

// Connects the child's standard input or output to a new pipe, and returns our end. The child's
// end is added to `theirs`.
hd_fd connect_pipe(Command& command, int target, ValueBuffer& theirs) {
  int ends[2];
  const int64_t result = opening_call([&] { return pipe2(ends, O_CLOEXEC); });
  if (result < 0) raise_errno(static_cast<int>(-result));
  const int their_side = target == STDIN_FILENO ? 0 : 1;
  theirs.push(fixnum(ends[their_side]));
  command.redirect(target, ends[their_side]);
  return adopt_descriptor(ends[1 - their_side]);
}

// Closing the stream waits for the child.
IO* start_with_pipes(Class* klass, Command& command, Directions directions) {
  ValueBuffer theirs;
  hd_fd read_fd = 0;
  hd_fd write_fd = 0;
  int pid = 0;
  ensure(
      [&] {
        if (directions.reads) read_fd = connect_pipe(command, STDOUT_FILENO, theirs);
        if (directions.writes) write_fd = connect_pipe(command, STDIN_FILENO, theirs);
        pid = command.start();
        return kNil;
      },
      [&] {
        for (const Value number : theirs) close(static_cast<int>(number.as_fixnum()));
        if (pid == 0 && read_fd != 0) hd_fd_close(read_fd);
        if (pid == 0 && write_fd != 0) hd_fd_close(write_fd);
      });
  IO* io = new_io(klass, read_fd, write_fd);
  io->pid = pid;
  io->on_close = [](IO* closed) { reap_child(closed->pid); };
  io->is_sync = true;
  io->is_duplex = true;
  return io;
}

int process_spawn(Value, Args args) { return Command(args).start(); }

void process_exec(Value, Args args) { Command(args).replace_this_process(); }

Value kernel_system(Value, Args args) {
  Command command(args);
  const bool raises = command.take_option("exception"_sym).truthy();
  const Command::Started started = command.try_start();
  if (!started.error.is_nil()) {
    if (raises) raise(started.error);
    return kNil;
  }
  const ProcessStatus* status = reap_child(started.pid);
  if (status == nullptr) return kNil;
  if (status->bits == 0 || !raises) return boolean(status->bits == 0);
  TextBuffer ending;
  describe_ending(ending, status);
  raise(eRuntimeError, "Command failed with %s: %s", ending.c_str(), command.name());
}

Value kernel_backticks(Value, Value given) {
  const Value line = to_str(given);
  Command command({&line, 1});
  IO* io = start_with_pipes(cIO, command, {.reads = true});
  // If the read is interrupted, the child is left to itself.
  io->on_close = nullptr;
  const Value output = ensure([&] { return io_read_all(io); }, [&] { io_close(io); });
  reap_child(io->pid);
  return output;
}

// Makes the arguments of Process.spawn out of popen's `[env,] command`, where the command is a
// line or `[[env,] program, *arguments [,options]]`.
Array* spawn_arguments(Hash* environment, Value command, Keywords keywords) {
  Hash* options = new_hash();
  Array* words = is<Array>(command) ? array_dup(as<Array>(command)) : array_of(to_str(command));
  if (is<Hash>(array_at(words, 0))) environment = as<Hash>(array_shift(words));
  if (is<Hash>(array_at(words, -1))) hash_update(options, as<Hash>(array_pop(words)));
  if (!keywords.hash.is_nil()) hash_update(options, as<Hash>(keywords.hash));
  const Value program = array_at(words, 0);
  if (!is<Array>(command)) {
    if (as<String>(program)->view() == "-") raise(eNotImplementedError, "IO.popen cannot fork");
  } else if (is<String>(program)) {
    array_store(words, 0, array_of(program, program));  // So that no shell reads it.
  }
  if (environment != nullptr) array_unshift(words, environment);
  array_push(words, options);
  return words;
}

Value io_popen(Class* klass, Args args, Keywords keywords, Block block) {
  Hash* environment = args.size() > 1 ? try_as<Hash>(args[0]) : nullptr;
  if (environment != nullptr) args = args.drop(1);
  check_arity(args.size(), 1, 2);
  Command command(spawn_arguments(environment, args[0], keywords)->elements());
  const Value given_mode = args.size() == 2 ? args[1] : command.take_option("mode"_sym);
  const std::string_view mode = given_mode.is_nil() ? "r" : to_str(given_mode)->view();
  if (mode.find_first_of("rwa") != 0) {
    raise(eArgumentError, "invalid access mode %s", to_s_cstr(given_mode));
  }
  const std::string_view flags = mode.substr(0, mode.find(':'));
  const bool both_ways = flags.find('+') != std::string_view::npos;
  IO* io =
      start_with_pipes(klass, command, {both_ways || mode[0] == 'r', both_ways || mode[0] != 'r'});
  io->is_binary = flags.find('b') != std::string_view::npos;
  if (!block) return io;
  return ensure([&] { return block(io); }, [&] { io_close(io); });
}

}  // namespace

void define_commands() {
  def_singleton(mProcess, "spawn", process_spawn);
  def_module_function(mKernel, "spawn", process_spawn);
  def_singleton(mProcess, "exec", process_exec);
  def_module_function(mKernel, "exec", process_exec);
  def_module_function(mKernel, "system", kernel_system);
  def_module_function(mKernel, "`", kernel_backticks);
  def_singleton(cIO, "popen", io_popen);
}

}  // namespace rb
