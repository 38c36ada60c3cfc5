// File's methods that work on the text of a path.
#include <unistd.h>

#include <climits>
#include <cstdlib>

#include "corelib/array/array.h"
#include "corelib/io/stream.h"
#include "corelib/object/buffer.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

constexpr size_t kNone = std::string_view::npos;

// A path of nothing but slashes keeps one.
std::string_view without_trailing_slashes(std::string_view path) {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  return path;
}

std::string_view last_component(std::string_view path) {
  path = without_trailing_slashes(path);
  return path == "/" ? path : path.substr(path.rfind('/') + 1);
}

std::string_view parent_of(std::string_view path) {
  path = without_trailing_slashes(path);
  const size_t slash = path.rfind('/');
  if (slash == kNone) return ".";
  return without_trailing_slashes(path.substr(0, slash + 1));
}

// The dots that a name starts with do not begin an extension.
std::string_view extension_of(std::string_view name) {
  const size_t dot = name.rfind('.');
  return dot == kNone || dot < name.find_first_not_of('.') ? "" : name.substr(dot);
}

String* file_basename(Value, Value path, Optional given_suffix) {
  std::string_view name = last_component(to_path(path));
  std::string_view suffix = given_suffix.given() ? to_str(*given_suffix)->view() : "";
  if (suffix == ".*") suffix = extension_of(name);
  if (name.size() > suffix.size() && name.ends_with(suffix)) name.remove_suffix(suffix.size());
  return string_new(name);
}

String* file_dirname(Value, Value path, Optional given_levels) {
  const int64_t levels = to_int64(given_levels.value_or(fixnum(1)));
  if (levels < 0) raise(eArgumentError, "negative level: %ld", levels);
  std::string_view parent = to_path(path);
  for (int64_t i = 0; i < levels && parent != "." && parent != "/"; ++i) parent = parent_of(parent);
  return string_new(parent);
}

String* file_join(Value, Args args) {
  TextBuffer joined;
  bool is_first = true;
  array_each(cast<Array>(send(array_from(args), "flatten"_sym)), [&](Value element) {
    const std::string_view part = to_path(element);
    if (!std::exchange(is_first, false)) {
      if (part.starts_with('/')) {
        joined.truncate(joined.view().find_last_not_of('/') + 1);
      } else if (!joined.view().ends_with('/')) {
        joined << '/';
      }
    }
    joined << part;
  });
  return string_new(joined.view());
}

// Appends the components of `path` to an absolute path, resolving "." and "..".
void append_components(TextBuffer& result, std::string_view path) {
  while (!path.empty()) {
    const std::string_view component = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), component.size() + 1));
    if (component == "..") {
      if (!result.empty()) result.truncate(result.view().rfind('/'));
    } else if (!component.empty() && component != ".") {
      result << '/' << component;
    }
  }
}

const char* expand_home(const char* path) {
  if (path[0] != '~' || (path[1] != '/' && path[1] != '\0')) return path;
  TextBuffer expanded;
  expanded << to_path(send(const_get(cObject, "Dir"_sym), "home"_sym)) << path + 1;
  return expanded.c_str();
}

String* file_realpath(Value, Value path, Optional base) {
  TextBuffer whole;
  const char* name = to_path(path);
  if (base.present() && name[0] != '/') whole << to_path(*base) << '/';
  const char* unresolved = (whole << name).c_str();
  char* resolved = static_cast<char*>(allocate_untraced(PATH_MAX));
  check_path_call(blocking_call([&] { return realpath(unresolved, resolved) != nullptr ? 0 : -1; }),
                  "rb_check_realpath_internal", unresolved);
  return string_new(resolved);
}

}  // namespace

const char* to_path(Value path) {
  const Value converted = is<String>(path) ? kUndef : try_send(path, "to_path"_sym);
  const String* string = to_str(converted.is_undef() ? path : converted);
  if (string->view().find('\0') != kNone) raise(eArgumentError, "path name contains null byte");
  return string_cstr(string);
}

const char* working_directory() {
  char* path = static_cast<char*>(allocate_untraced(PATH_MAX));
  if (getcwd(path, PATH_MAX) == nullptr) raise_errno(HD_ERRNO, "getcwd");
  return path;
}

String* expand_path(std::string_view path, const char* base) {
  TextBuffer result;
  if (!path.starts_with('/')) {
    if (base == nullptr || base[0] != '/') append_components(result, working_directory());
    if (base != nullptr) append_components(result, base);
  }
  append_components(result, path);
  return string_new(result.empty() ? "/" : result.view());
}

void define_paths() {
  define_const(cFile, "SEPARATOR", freeze(string_new("/")));
  define_const(cFile, "ALT_SEPARATOR", kNil);
  define_const(cFile, "PATH_SEPARATOR", freeze(string_new(":")));
  def_singleton(cFile, "path", [](Value, Value path) { return string_new(to_path(path)); });
  def_singleton(cFile, "basename", file_basename);
  def_singleton(cFile, "dirname", file_dirname);
  def_singleton(cFile, "extname", [](Value, Value path) {
    return string_new(extension_of(last_component(to_path(path))));
  });
  def_singleton(cFile, "split", [](Value self, Value path) {
    return array_of(file_dirname(self, path, {}), file_basename(self, path, {}));
  });
  def_singleton(cFile, "join", file_join);
  def_singleton(cFile, "expand_path", [](Value, Value path, Optional base) {
    return expand_path(expand_home(to_path(path)),
                       base.present() ? expand_home(to_path(*base)) : nullptr);
  });
  def_singleton(cFile, "absolute_path", [](Value, Value path, Optional base) {
    return expand_path(to_path(path), base.present() ? to_path(*base) : nullptr);
  });
  def_singleton(cFile, "absolute_path?", [](Value, Value path) { return to_path(path)[0] == '/'; });
  def_singleton(cFile, "realpath", file_realpath);
}

}  // namespace rb
