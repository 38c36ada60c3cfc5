// Finds the archives, runs `cc`, and moves its result into place.
#include "backend/linker.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/raw_ostream.h>

#include <vector>

#include "backend/backend.h"

namespace heddle::backend {

using namespace llvm;

namespace {

using Path = SmallString<256>;

void check_write(std::error_code error, StringRef output_path) {
  if (error) throw Error(("cannot write " + output_path + ": " + error.message()).str());
}

// No tool mistakes an absolute path for an option.
Path absolute(const std::string& output_path) {
  Path path(output_path);
  check_write(sys::fs::make_absolute(path), output_path);
  return path;
}

// A directory beside the output, so that a rename can finish the job.
class ScratchDirectory {
 public:
  explicit ScratchDirectory(const std::string& output_path) {
    Path prefix = sys::path::parent_path(absolute(output_path));
    sys::path::append(prefix, ".heddle-build-XXXXXX");
    path_ = prefix.str();
    if (mkdtemp(path_.data()) == nullptr) check_write(errnoAsErrorCode(), output_path);
  }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() { [[maybe_unused]] const auto ignored = sys::fs::remove_directories(path_); }

  std::string file(const Twine& name) const { return (path_ + "/" + name).str(); }

 private:
  std::string path_;
};

// The archives lie at the same place relative to the command in a build tree and in any prefix.
std::string find_archive(StringRef name) {
  const std::string command = sys::fs::getMainExecutable(nullptr, nullptr);
  Path path = sys::path::parent_path(sys::path::parent_path(command));
  sys::path::append(path, "lib", name);
  if (!sys::fs::exists(path)) {
    throw Error(("cannot find " + path + ", which is installed with heddle").str());
  }
  return path.str().str();
}

void run_c_compiler(ArrayRef<std::string> arguments, const std::string& log_path) {
  const ErrorOr<std::string> compiler = sys::findProgramByName("cc");
  if (!compiler) {
    throw Error(
        "cannot find cc, which links executables. On Debian or Ubuntu: apt-get install g++");
  }
  SmallVector<StringRef> command{*compiler};
  append_range(command, arguments);
  const std::optional<StringRef> redirections[] = {StringRef(), log_path, log_path};
  std::string failure;
  if (sys::ExecuteAndWait(*compiler, command, std::nullopt, redirections, 0, 0, &failure) == 0) {
    return;
  }
  const auto log = MemoryBuffer::getFile(log_path);
  throw Error("cc could not link the program\n" + failure +
              (log ? (*log)->getBuffer().rtrim().str() : ""));
}

}  // namespace

void check_output_path(const std::string& output_path) {
  if (output_path.empty()) throw Error("the name of the output is empty");
  sys::fs::file_status status;
  if (!sys::fs::status(output_path, status) && !sys::fs::is_regular_file(status)) {
    throw Error("cannot write " + output_path + ": it is not a regular file");
  }
  const Path path = absolute(output_path);
  check_write(sys::fs::access(sys::path::parent_path(path), sys::fs::AccessMode::Write),
              output_path);
}

void link_executable(ArrayRef<std::unique_ptr<MemoryBuffer>> objects,
                     const std::string& output_path) {
  const ScratchDirectory scratch(output_path);
  const std::string executable = scratch.file("program");
  std::vector<std::string> arguments{"-pie", "-o", executable};
  for (const auto [index, object] : enumerate(objects)) {
    arguments.push_back(scratch.file(Twine(index) + ".o"));
    std::error_code error;
    raw_fd_ostream stream(arguments.back(), error);
    check_write(error, output_path);
    stream << object->getBuffer();
    stream.close();
    error = stream.error();
    stream.clear_error();
    check_write(error, output_path);
  }
  arguments.push_back(find_archive("libheddle_corelib.a"));
  arguments.push_back(find_archive("libheddle.a"));
  for (const StringRef flag : split(HEDDLE_PROGRAM_LINK_FLAGS, ' ')) arguments.emplace_back(flag);

  run_c_compiler(arguments, scratch.file("log"));
  check_write(sys::fs::rename(executable, output_path), output_path);
}

}  // namespace heddle::backend
