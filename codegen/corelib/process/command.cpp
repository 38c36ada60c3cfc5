#include "corelib/process/command.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "corelib/array/array.h"
#include "corelib/hash/hash.h"
#include "corelib/io/stream.h"
#include "corelib/object/convert.h"
#include "corelib/object/error.h"
#include "corelib/object/module.h"
#include "corelib/process/execute.h"
#include "corelib/process/status.h"
#include "corelib/string/string.h"
#include "heddle/io.h"

namespace rb {
namespace {

constexpr int kClosed = -1;
constexpr int kCannotRunBits = 127 << 8;
constexpr std::string_view kBlanks = " \t";
constexpr std::string_view kShellCharacters = "*?{}[]<>()~&|\\$;'`\"\n#";
// Words that mean something only to a shell.
constexpr std::string_view kShellWords[] = {
    "!",        ".",      ":",        "alias",   "bg",    "break",   "case", "cd",    "command",
    "continue", "do",     "done",     "elif",    "else",  "esac",    "eval", "exec",  "exit",
    "export",   "fc",     "fg",       "fi",      "for",   "getopts", "hash", "if",    "in",
    "jobs",     "read",   "readonly", "return",  "set",   "shift",   "then", "times", "trap",
    "type",     "ulimit", "umask",    "unalias", "unset", "until",   "wait", "while",
};

Array* split_words(std::string_view line) {
  Array* words = new_array();
  size_t start = line.find_first_not_of(kBlanks);
  while (start != std::string_view::npos) {
    const size_t end = line.find_first_of(kBlanks, start);
    array_push(words, string_new(line.substr(start, end - start)));
    start = line.find_first_not_of(kBlanks, end);
  }
  return words;
}

bool needs_shell(std::string_view line, std::string_view first_word) {
  return line.find_first_of(kShellCharacters) != std::string_view::npos ||
         first_word.find('=') != std::string_view::npos ||
         std::find(std::begin(kShellWords), std::end(kShellWords), first_word) !=
             std::end(kShellWords);
}

String* to_word(Value value) {
  const Value path = is<String>(value) ? value : try_send(value, "to_path"_sym);
  return to_str(path.is_undef() ? value : path);
}

// A null-terminated list of C strings.
char** c_strings(Array* strings) {
  auto** list = static_cast<char**>(allocate_conservative((strings->size() + 1) * sizeof(char*)));
  size_t count = 0;
  array_each(strings, [&](Value string) {
    store(list, list[count++], const_cast<char*>(string_cstr(as<String>(string))));
  });
  return list;
}

// The descriptor that a number, :in, :out, :err or an IO names; nil for anything else.
Value number_of(Value value) {
  if (value == "in"_sym) return fixnum(STDIN_FILENO);
  if (value == "out"_sym) return fixnum(STDOUT_FILENO);
  if (value == "err"_sym) return fixnum(STDERR_FILENO);
  if (value.is_fixnum()) {
    if (to_int32(value) < 0) raise(eArgumentError, "negative file descriptor");
    return value;
  }
  IO* io = try_to_io(value);
  return io != nullptr ? fixnum(descriptor_number(io)) : kNil;
}

Value required_number_of(Value value) {
  const Value descriptor = number_of(value);
  if (descriptor.is_nil()) raise(eArgumentError, "wrong exec redirect");
  return descriptor;
}

}  // namespace

Command::Command(Args args)
    : arguments_(new_array()), options_(new_hash()), redirections_(new_hash()) {
  if (!args.empty() && is<Hash>(args[args.size() - 1])) {
    hash_update(options_, as<Hash>(args[args.size() - 1]));
    args = {args.values, args.size() - 1};
  }
  if (!args.empty() && (environment_changes_ = try_to_hash(args[0])) != nullptr) {
    args = args.drop(1);
  }
  check_arity(args.size(), 1, kUnlimited);
  if (args.size() == 1 && !is<Array>(args[0])) {
    parse_command_line(args[0]);
  } else {
    parse_program(args);
  }
}

void Command::parse_command_line(Value line) {
  name_ = string_cstr(to_word(line));
  arguments_ = split_words(name_);
  if (arguments_->empty()) array_push(arguments_, string_new());
  name_ = program_ = string_cstr(as<String>(array_at(arguments_, 0)));
  if (needs_shell(to_word(line)->view(), program_)) {
    name_ = string_cstr(to_word(line));
    program_ = "/bin/sh";
    arguments_ = array_of(string_new("sh"), string_new("-c"), string_new(name_));
  }
}

void Command::parse_program(Args args) {
  Value program = args[0];
  Value first_argument = program;
  if (Array* pair = try_as<Array>(program)) {
    if (pair->size() != 2) raise(eArgumentError, "wrong first argument");
    program = array_at(pair, 0);
    first_argument = array_at(pair, 1);
  }
  name_ = program_ = string_cstr(to_word(program));
  array_push(arguments_, to_word(first_argument));
  for (const Value argument : args.drop(1)) array_push(arguments_, to_str(argument));
}

Value Command::take_option(Value name) {
  const Value value = hash_delete(options_, name);
  return value.is_undef() ? kNil : value;
}

void Command::redirect(int target, int source) {
  hash_set(redirections_, fixnum(target), fixnum(source));
}

void Command::apply_option(Value key, Value value) {
  if (key == "chdir"_sym) {
    directory_ = string_cstr(to_word(value));
  } else if (key == "unsetenv_others"_sym) {
    inherits_environment_ = !value.truthy();
  } else if (key == "pgroup"_sym) {
    if (value.truthy()) process_group_ = fixnum(value == kTrue ? 0 : to_int32(value));
  } else if (Array* targets = try_as<Array>(key)) {
    const Value source = source_for(required_number_of(array_at(targets, 0)), value);
    array_each(targets,
               [&](Value each) { hash_set(redirections_, required_number_of(each), source); });
  } else if (const Value target = number_of(key); !target.is_nil()) {
    hash_set(redirections_, target, source_for(target, value));
  } else if (!key.is_symbol()) {
    raise(eArgumentError, "wrong exec option");
  } else if (key != "close_others"_sym) {  // Ours are all closed on exec anyway.
    raise(eArgumentError, "wrong exec option symbol: %s", symbol_cstr(key));
  }
}

// What redirections_ holds for `target => action`.
Value Command::source_for(Value target, Value action) {
  if (action == "close"_sym) return fixnum(kClosed);
  if (is<String>(action)) return fixnum(open_for_child(target, array_of(action)));
  if (Array* list = try_as<Array>(action)) {
    if (array_at(list, 0) != "child"_sym) return fixnum(open_for_child(kNil, list));
    return array_of(required_number_of(array_at(list, 1)));
  }
  if (IO* io = try_to_io(action)) return fixnum(share_with_child(io));
  const Value source = number_of(action);
  if (source.is_nil()) {
    if (!action.is_symbol()) raise(eArgumentError, "wrong exec redirect action");
    raise(eArgumentError, "wrong exec redirect symbol: %s", symbol_cstr(action));
  }
  return source;
}

// `file` is `[path, mode, permissions]`. Standard output and error are written; others are read.
int Command::open_for_child(Value target, Array* file) {
  constexpr int kDefaultPermissions = 0644;
  const bool is_output = target == fixnum(STDOUT_FILENO) || target == fixnum(STDERR_FILENO);
  const int flags =
      is_output ? O_WRONLY | O_CREAT | O_TRUNC : open_mode(array_at(file, 1), {}).flags;
  const Value given = array_at(file, 2);
  const int permissions = given.is_nil() ? kDefaultPermissions : to_int32(given);
  const char* path = string_cstr(to_word(array_at(file, 0)));
  const auto number =
      static_cast<int>(opening_call([&] { return open(path, flags | O_CLOEXEC, permissions); }));
  if (number < 0) raise_errno(-number, path);
  opened_.push(fixnum(number));
  return number;
}

// Always a copy, because another thread may change ENV meanwhile.
char** Command::environment() const {
  Hash* variables =
      inherits_environment_ ? to_hash(send(const_get(cObject, "ENV"_sym), "to_h"_sym)) : new_hash();
  if (environment_changes_ != nullptr) {
    for (const auto [key, value] : HashEntries(environment_changes_)) {
      String* name = to_str(key);
      if (name->view().find('=') != std::string_view::npos) {
        raise(eArgumentError, "environment name contains a equal : %s", string_cstr(name));
      }
      hash_set(variables, name, value.is_nil() ? nullptr : to_str(value));
    }
  }
  Array* entries = new_array();
  for (const auto [name, value] : HashEntries(variables)) {
    if (value.is_nil()) continue;
    TextBuffer entry;
    entry << to_str(name)->view() << '=' << to_str(value)->view();
    array_push(entries, entry.to_string());
  }
  return c_strings(entries);
}

hd_child_options Command::prepare() {
  for (const auto [key, value] : HashEntries(options_)) apply_option(key, value);
  auto* redirections = static_cast<hd_redirection*>(
      allocate_untraced((hash_size(redirections_) + 1) * sizeof(hd_redirection)));
  size_t count = 0;
  for (auto [target, source] : HashEntries(redirections_)) {
    if (is<Array>(source)) {
      const Value other = array_at(as<Array>(source), 0);
      source = hash_get(redirections_, other);
      if (!source.is_fixnum()) source = other;
    }
    redirections[count++] = {static_cast<int>(target.as_fixnum()),
                             static_cast<int>(source.as_fixnum())};
  }
  return {
      .size = sizeof(hd_child_options),
      .program = program_,
      .arguments = c_strings(arguments_),
      .environment = environment(),
      .directory = directory_,
      .redirections = redirections,
      .redirection_count = count,
      .set_process_group = !process_group_.is_nil(),
      .process_group = static_cast<int>(process_group_.as_fixnum()),
  };
}

Value Command::error_for(int number) const {
  const bool is_directory_at_fault = directory_ != nullptr && access(directory_, X_OK) != 0;
  return new_errno_error(number, is_directory_at_fault ? directory_ : name_);
}

void Command::close_opened() {
  while (!opened_.empty()) close(static_cast<int>(opened_.pop().as_fixnum()));
}

Command::Started Command::spawn() {
  const hd_child_options options = prepare();
  flush_streams_in_passing();
  int pid = 0;
  if (hd_child_spawn(&options, &pid) == HD_OK) return {pid, kNil};
  const int error = HD_ERRNO;
  set_last_status(new_process_status(0, kCannotRunBits));
  return {0, error_for(error)};
}

Command::Started Command::try_start() {
  Started started{};
  ensure(
      [&] {
        started = spawn();
        return kNil;
      },
      [&] { close_opened(); });
  return started;
}

int Command::start() {
  const Started started = try_start();
  if (!started.error.is_nil()) raise(started.error);
  return started.pid;
}

void Command::replace_this_process() {
  const auto attempt = [&] {
    const hd_child_options options = prepare();
    flush_all_streams();
    return error_for(execute(options));
  };
  raise(ensure(attempt, [&] { close_opened(); }));
}

}  // namespace rb
