// The ways to run a command: spawn, system and backticks.
#include <fcntl.h>
#include <unistd.h>

#include "corelib/object/define.h"
#include "corelib/process/child.h"
#include "corelib/process/classes.h"
#include "corelib/process/command.h"
#include "corelib/string/builder.h"
#include "corelib/thread/wait.h"
#include "heddle/io.h"

namespace rb {
namespace {

// A pipe between this process and a child that is about to start.
struct ChildPipe {
  hd_fd ours;
  int theirs;
};

ChildPipe open_pipe(bool child_writes) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) raise_errno(HD_ERRNO);
  ChildPipe pipe = {0, ends[child_writes ? 1 : 0]};
  const hd_status status = hd_fd_adopt(ends[child_writes ? 0 : 1], 0, &pipe.ours);
  if (status != HD_OK) {
    const int error = HD_ERRNO;
    close(ends[0]);
    close(ends[1]);
    if (status == HD_NO_MEMORY) raise_no_memory();
    raise_errno(error);
  }
  return pipe;
}

String* read_to_end(hd_fd fd) {
  constexpr size_t kChunkSize = 16384;
  auto* chunk = static_cast<char*>(allocate_untraced(kChunkSize));
  StringBuilder text;
  for (;;) {
    size_t count = 0;
    const hd_status status =
        blocking_wait([&] { return hd_fd_read(fd, chunk, kChunkSize, HD_FOREVER, &count); });
    if (status != HD_OK) raise_errno(HD_ERRNO);
    if (count == 0) return text.finish();
    text.append(std::string_view(chunk, count));
    poll();
  }
}

int process_spawn(Value, Args args) { return Command(args).start(); }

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
  const ChildPipe pipe = open_pipe(true);
  Value pid;
  const Value output = ensure(
      [&] {
        command.redirect(STDOUT_FILENO, pipe.theirs);
        pid = ensure([&] { return fixnum(command.start()); }, [&] { close(pipe.theirs); });
        return read_to_end(pipe.ours);
      },
      [&] { hd_fd_close(pipe.ours); });
  reap_child(static_cast<int>(pid.as_fixnum()));
  return output;
}

}  // namespace

void define_commands() {
  def_singleton(mProcess, "spawn", process_spawn);
  def_module_function(mKernel, "spawn", process_spawn);
  def_module_function(mKernel, "system", kernel_system);
  def_module_function(mKernel, "`", kernel_backticks);
}

}  // namespace rb
