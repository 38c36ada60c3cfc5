// Dir, and the library "tmpdir".
#include <dirent.h>
#include <fnmatch.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "corelib/array/array.h"
#include "corelib/io/stream.h"
#include "corelib/kernel/program.h"
#include "corelib/object/buffer.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

Class* cDir;

Value environment_variable(const char* name) {
  return send(const_get(cObject, "ENV"_sym), "[]"_sym, string_new(name));
}

bool is_directory(const char* path, bool follows_links = true) {
  struct stat status = {};
  return blocking_call(
             [&] { return follows_links ? stat(path, &status) : lstat(path, &status); }) == 0 &&
         S_ISDIR(status.st_mode);
}

// Appends the names other than "." and "..", sorted by their bytes. Returns minus errno, or 0.
int64_t list_directory(const char* path, Array* names) {
  dirent** entries = nullptr;
  const auto by_bytes = [](const dirent** left, const dirent** right) {
    return std::strcmp((*left)->d_name, (*right)->d_name);
  };
  const int64_t count = opening_call([&] { return scandir(path, &entries, nullptr, by_bytes); });
  if (count < 0) return count;
  ensure(
      [&] {
        for (int64_t i = 0; i < count; ++i) {
          const std::string_view name = entries[i]->d_name;
          if (name != "." && name != "..") array_push(names, string_new(name));
        }
        return kNil;
      },
      [&] {
        for (int64_t i = 0; i < count; ++i) std::free(entries[i]);
        std::free(static_cast<void*>(entries));
      });
  return 0;
}

Array* children(Value, Value directory) {
  const char* path = to_path(directory);
  Array* names = new_array();
  check_path_call(list_directory(path, names), "dir_initialize", path);
  return names;
}

const char* concatenate(std::string_view first, std::string_view second,
                        std::string_view third = {}) {
  TextBuffer text;
  return (text << first << second << third).c_str();
}

class Glob {
 public:
  // `base` is empty or ends with a slash.
  explicit Glob(const char* base) : base_(base) {}

  // Expands the first "{a,b}" and then the others.
  void add(std::string_view pattern) {
    poll();
    const size_t open = pattern.find('{');
    size_t start = open + 1;
    ValueBuffer choices;
    for (size_t i = open, depth = 0; i < pattern.size(); ++i) {
      if (pattern[i] == '{') ++depth;
      if (depth == 1 && (pattern[i] == ',' || pattern[i] == '}')) {
        choices.push(string_new(pattern.substr(start, i - start)));
        start = i + 1;
      }
      if (pattern[i] == '}' && --depth == 0) {
        for (const Value choice : choices) {
          add(concatenate(pattern.substr(0, open), as<String>(choice)->view(),
                          pattern.substr(start)));
        }
        return;
      }
    }
    if (!pattern.empty()) match("", pattern);
  }

  Array* matches() const { return matches_; }

 private:
  const char* located(const char* path) const {
    if (path[0] == '/') return path;
    return path[0] == '\0' && base_[0] == '\0' ? "." : concatenate(base_, path);
  }

  // `prefix` has matched, and is empty or ends with a slash.
  void match(const char* prefix, std::string_view pattern) {
    poll();
    const bool is_recursive = pattern.starts_with("**/");
    const std::string_view rest = is_recursive ? pattern.substr(3) : pattern;
    const std::string_view component = rest.substr(0, rest.find('/'));
    const std::string_view after = rest.substr(component.size());
    const bool is_literal = component.find_first_of("*?[\\") == std::string_view::npos;
    if (is_literal && (!is_recursive || rest.empty())) {
      follow(concatenate(prefix, component), after);
      if (!is_recursive) return;
    }
    Array* names = new_array();
    list_directory(located(prefix), names);
    const char* wanted = concatenate(component, "");
    array_each(names, [&](Value each) {
      const char* name = to_path(each);
      const char* path = concatenate(prefix, name);
      if (fnmatch(wanted, name, FNM_PERIOD) == 0) follow(path, after);
      if (is_recursive && name[0] != '.' && is_directory(located(path), false)) {
        match(concatenate(path, "/"), pattern);
      }
    });
  }

  // `after` is empty or starts with a slash.
  void follow(const char* path, std::string_view after) {
    if (!after.empty()) return match(concatenate(path, "/"), after.substr(1));
    struct stat status = {};
    const char* whole = located(path);
    if (path[0] != '\0' && blocking_call([&] { return lstat(whole, &status); }) == 0) {
      array_push(matches_, string_new(path));
    }
  }

  const char* base_;
  Array* matches_ = new_array();
};

Array* glob_all(Args patterns, Keywords options) {
  options.permit({"base"_sym, "sort"_sym});
  const Value base = options.get("base"_sym);
  Glob glob(base.is_nil() ? "" : concatenate(to_path(base), "/"));
  array_each(cast<Array>(send(array_from(patterns), "flatten"_sym)),
             [&](Value pattern) { glob.add(to_path(pattern)); });
  return glob.matches();
}

Array* entries(Value self, Value directory) {
  Array* names = array_of(string_new("."), string_new(".."));
  array_concat(names, children(self, directory));
  return names;
}

Value yield_each(Array* names, Block block) {
  if (!block) return send(names, "each"_sym);
  array_each(names, [&](Value name) { block(name); });
  return kNil;
}

void change_directory(const char* path) {
  check_path_call(blocking_call([&] { return chdir(path); }), "chdir_path", path);
}

Value dir_chdir(Value self, Optional target, Block block) {
  const Value path = target.given() ? *target : send(self, "home"_sym);
  const char* previous = block ? working_directory() : nullptr;
  change_directory(to_path(path));
  if (!block) return fixnum(0);
  return ensure([&] { return block(path); }, [&] { change_directory(previous); });
}

Value temporary_directory(Value) {
  const Value chosen = environment_variable("TMPDIR");
  if (chosen.is_nil() || !is_directory(to_path(chosen))) return string_new("/tmp");
  return expand_path(to_path(chosen));
}

void remove_tree(const char* root) {
  constexpr int kOpenDirectories = 16;
  const auto remove_one = [](const char* path, const struct stat*, int, FTW*) {
    return std::remove(path);
  };
  check_path_call(
      blocking_call([&] { return nftw(root, remove_one, kOpenDirectories, FTW_DEPTH | FTW_PHYS); }),
      "dir_s_rmdir", root);
}

Value make_temporary_directory(Value self, Optional prefix, Optional parent, Block block) {
  TextBuffer pattern;
  pattern << to_path(parent.present() ? *parent : temporary_directory(self)) << '/'
          << (prefix.present() ? to_path(*prefix) : "d") << "XXXXXX";
  char* path = const_cast<char*>(pattern.c_str());
  check_path_call(blocking_call([&] { return mkdtemp(path) != nullptr ? 0 : -1; }), "dir_s_mkdir",
                  path);
  if (!block) return string_new(path);
  return ensure([&] { return block(string_new(path)); }, [&] { remove_tree(path); });
}

void load_tmpdir() {
  def_singleton(cDir, "tmpdir", temporary_directory);
  def_singleton(cDir, "mktmpdir", make_temporary_directory);
}

}  // namespace

void define_directories() {
  cDir = define_class("Dir", cObject);
  undef_method(singleton_class_of(cDir), "new"_sym);
  def_singleton(cDir, {"pwd", "getwd"}, [](Value) { return string_new(working_directory()); });
  def_singleton(cDir, "chdir", dir_chdir);
  def_singleton(cDir, "home", [](Value) {
    const Value home = environment_variable("HOME");
    if (home.is_nil()) raise(eArgumentError, "couldn't find HOME environment -- expanding '~'");
    return duplicate(home);
  });
  def_singleton(cDir, "exist?", [](Value, Value path) { return is_directory(to_path(path)); });
  def_singleton(cDir, "empty?",
                [](Value self, Value path) { return children(self, path)->empty(); });
  def_singleton(cDir, "mkdir", [](Value, Value directory, Optional given_mode) {
    const char* path = to_path(directory);
    const int mode = to_int32(given_mode.value_or(fixnum(0777)));
    return check_path_call(blocking_call([&] { return mkdir(path, mode); }), "dir_s_mkdir", path);
  });
  def_singleton(cDir, {"rmdir", "delete", "unlink"}, [](Value, Value directory) {
    const char* path = to_path(directory);
    return check_path_call(blocking_call([&] { return rmdir(path); }), "dir_s_rmdir", path);
  });
  def_singleton(cDir, "children", children);
  def_singleton(cDir, "each_child", [](Value self, Value path, Block block) {
    return yield_each(children(self, path), block);
  });
  def_singleton(cDir, "entries", entries);
  def_singleton(cDir, "foreach", [](Value self, Value path, Block block) {
    return yield_each(entries(self, path), block);
  });
  def_singleton(cDir, "[]",
                [](Value, Args patterns, Keywords options) { return glob_all(patterns, options); });
  def_singleton(cDir, "glob", [](Value, Value pattern, Keywords options, Block block) -> Value {
    Array* matches = glob_all(Args(&pattern, 1), options);
    return block ? yield_each(matches, block) : matches;
  });
  define_feature("tmpdir", load_tmpdir);
}

}  // namespace rb
