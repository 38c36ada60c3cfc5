// File's methods that ask about files or change them, and File::Stat.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <cstdio>

#include "corelib/io/stream.h"
#include "corelib/object/buffer.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

using Status = struct stat;

struct FileStat : HeapObject {
  Status status;
};

Class* cStat;

// Of a stream, or of the file that a path leads to. Returns minus errno, or 0.
int64_t try_status(Value file, Status* status, bool follows_links = true) {
  if (IO* io = try_as<IO>(file)) {
    io_flush(io);
    return call_on_descriptor(io, [&](int number) { return fstat(number, status); });
  }
  const char* path = to_path(file);
  return blocking_call([&] { return follows_links ? stat(path, status) : lstat(path, status); });
}

Status status_of(Value file, const char* function, bool follows_links = true) {
  Status status = {};
  const int64_t result = try_status(file, &status, follows_links);
  if (result < 0) check_path_call(result, function, to_path(file));
  return status;
}

Value new_stat(const Status& status) {
  auto* object = allocate<FileStat>(cStat);
  object->status = status;
  return object;
}

template <mode_t kType>
bool has_type(Value, Value file) {
  Status status;
  return try_status(file, &status, kType != S_IFLNK) == 0 && (status.st_mode & S_IFMT) == kType;
}

template <mode_t kType>
bool stat_has_type(FileStat* self) {
  return (self->status.st_mode & S_IFMT) == kType;
}

template <mode_t kType>
void define_type_test(const char* name) {
  def_singleton(cFile, name, has_type<kType>);
  def(cStat, name, stat_has_type<kType>);
}

template <int kAccess>
bool permits(Value, Value file) {
  const char* path = to_path(file);
  return blocking_call([&] { return access(path, kAccess); }) == 0;
}

Value type_name(const Status& status) {
  switch (status.st_mode & S_IFMT) {
    case S_IFREG: return string_new("file");
    case S_IFDIR: return string_new("directory");
    case S_IFCHR: return string_new("characterSpecial");
    case S_IFBLK: return string_new("blockSpecial");
    case S_IFIFO: return string_new("fifo");
    case S_IFLNK: return string_new("link");
    case S_IFSOCK: return string_new("socket");
    default: return string_new("unknown");
  }
}

Value to_time(const timespec& time) {
  return send(const_get(cObject, "Time"_sym), "at"_sym, fixnum(time.tv_sec), fixnum(time.tv_nsec),
              "nsec"_sym);
}

// Nil stands for now.
timespec to_timespec(Value given) {
  if (given.is_nil()) return {.tv_sec = 0, .tv_nsec = UTIME_NOW};
  const Value time = send(const_get(cObject, "Time"_sym), "at"_sym, given);
  return {to_int64(send(time, "to_i"_sym)), to_int64(send(time, "nsec"_sym))};
}

template <timespec Status::* kTime, const char* kFunction>
void define_time(const char* name) {
  def_singleton(cFile, name,
                [](Value, Value file) { return to_time(status_of(file, kFunction).*kTime); });
  def(cFile, name, [](IO* self) { return to_time(status_of(self, "fstat").*kTime); });
  def(cStat, name, [](FileStat* self) { return to_time(self->status.*kTime); });
}

// What ruby's error messages name.
constexpr char kAtimeFunction[] = "rb_file_s_atime";
constexpr char kCtimeFunction[] = "rb_file_s_ctime";
constexpr char kMtimeFunction[] = "rb_file_s_mtime";

size_t apply_to_files(Args files, FunctionRef<int64_t(const char*)> call) {
  for (const Value file : files) {
    const char* path = to_path(file);
    check_path_call(blocking_call([&] { return call(path); }), "apply2files", path);
  }
  return files.size();
}

int64_t apply_to_pair(Value from, Value to, const char* function,
                      int (*call)(const char*, const char*)) {
  const char* source = to_path(from);
  const char* target = to_path(to);
  TextBuffer both;
  both << '(' << source << ", " << target << ')';
  return check_path_call(blocking_call([&] { return call(source, target); }), function,
                         both.c_str());
}

String* read_link(Value, Value file) {
  const char* path = to_path(file);
  char* target = static_cast<char*>(allocate_untraced(PATH_MAX));
  check_path_call(blocking_call([&] { return readlink(path, target, PATH_MAX - 1); }),
                  "rb_readlink", path);
  return string_new(target);
}

void define_questions() {
  def_singleton(cFile, "exist?", [](Value, Value file) {
    Status status;
    return try_status(file, &status) == 0;
  });
  define_type_test<S_IFREG>("file?");
  define_type_test<S_IFDIR>("directory?");
  define_type_test<S_IFLNK>("symlink?");
  define_type_test<S_IFIFO>("pipe?");
  define_type_test<S_IFSOCK>("socket?");
  define_type_test<S_IFCHR>("chardev?");
  def_singleton(cFile, "readable?", permits<R_OK>);
  def_singleton(cFile, "writable?", permits<W_OK>);
  def_singleton(cFile, "executable?", permits<X_OK>);
  def_singleton(cFile, {"zero?", "empty?"}, [](Value, Value file) {
    Status status;
    return try_status(file, &status) == 0 && status.st_size == 0;
  });
  def_singleton(cFile, "size?", [](Value, Value file) {
    Status status;
    return try_status(file, &status) == 0 && status.st_size > 0 ? fixnum(status.st_size) : kNil;
  });
  def_singleton(cFile, "size",
                [](Value, Value file) { return status_of(file, "rb_file_s_size").st_size; });
  define_time<&Status::st_atim, kAtimeFunction>("atime");
  define_time<&Status::st_ctim, kCtimeFunction>("ctime");
  define_time<&Status::st_mtim, kMtimeFunction>("mtime");
  def_singleton(cFile, "identical?", [](Value, Value left, Value right) {
    Status first;
    Status second;
    return try_status(left, &first) == 0 && try_status(right, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
  });
  def_singleton(cFile, "ftype", [](Value, Value file) {
    return type_name(status_of(file, "rb_file_s_ftype", false));
  });
  def_singleton(cFile, "stat",
                [](Value, Value file) { return new_stat(status_of(file, "rb_file_s_stat")); });
  def_singleton(cFile, "lstat", [](Value, Value file) {
    return new_stat(status_of(file, "rb_file_s_lstat", false));
  });
  def_singleton(cFile, "readlink", read_link);
  def(cIO, "stat", [](IO* self) { return new_stat(status_of(self, "fstat")); });
  def(cFile, "size", [](IO* self) { return status_of(self, "fstat").st_size; });

  def(cStat, "size", [](FileStat* self) { return self->status.st_size; });
  def(cStat, "zero?", [](FileStat* self) { return self->status.st_size == 0; });
  def(cStat, "mode", [](FileStat* self) { return self->status.st_mode; });
  def(cStat, "ino", [](FileStat* self) { return self->status.st_ino; });
  def(cStat, "nlink", [](FileStat* self) { return self->status.st_nlink; });
  def(cStat, "uid", [](FileStat* self) { return self->status.st_uid; });
  def(cStat, "ftype", [](FileStat* self) { return type_name(self->status); });
}

void define_changes() {
  def_singleton(cFile, {"delete", "unlink"}, [](Value, Args files) {
    return apply_to_files(files, [](const char* path) { return unlink(path); });
  });
  def_singleton(cFile, "chmod", [](Value, int mode, Args files) {
    return apply_to_files(files, [&](const char* path) { return chmod(path, mode); });
  });
  def_singleton(cFile, "utime", [](Value, Value accessed, Value modified, Args files) {
    const timespec times[] = {to_timespec(accessed), to_timespec(modified)};
    return apply_to_files(files,
                          [&](const char* path) { return utimensat(AT_FDCWD, path, times, 0); });
  });
  def_singleton(cFile, "rename", [](Value, Value from, Value to) {
    return apply_to_pair(from, to, "rb_file_s_rename", std::rename);
  });
  def_singleton(cFile, "symlink", [](Value, Value from, Value to) {
    return apply_to_pair(from, to, "rb_file_s_symlink", symlink);
  });
  def_singleton(cFile, "link", [](Value, Value from, Value to) {
    return apply_to_pair(from, to, "rb_file_s_link", link);
  });
  def_singleton(cFile, "truncate", [](Value, Value file, int64_t size) {
    const char* path = to_path(file);
    return check_path_call(blocking_call([&] { return truncate(path, size); }),
                           "rb_file_s_truncate", path);
  });
  def_singleton(cFile, "mkfifo", [](Value, Value file, Optional given_mode) {
    const char* path = to_path(file);
    const int mode = to_int32(given_mode.value_or(fixnum(0666)));
    return check_path_call(blocking_call([&] { return mkfifo(path, mode); }), "rb_file_s_mkfifo",
                           path);
  });
  def(cFile, "truncate", [](IO* self, int64_t size) {
    writable_descriptor(self);
    io_flush(self);
    return call_on_descriptor(self, [&](int number) { return ftruncate(number, size); });
  });
  def(cFile, "chmod", [](IO* self, int mode) {
    return call_on_descriptor(self, [&](int number) { return fchmod(number, mode); });
  });
}

}  // namespace

void define_file_system() {
  cStat = define_class<FileStat>("Stat", cObject, cFile, nullptr);
  define_questions();
  define_changes();
}

}  // namespace rb
