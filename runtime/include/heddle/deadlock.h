/// Deadlock reports and thread dumps, as text and as data. docs/debugging.md has the rules.
#ifndef HEDDLE_DEADLOCK_H
#define HEDDLE_DEADLOCK_H

#include "heddle/base.h"
#include "heddle/thread.h"

/// Values of hd_options.deadlock: what to do about threads that are stuck while others run on.
typedef enum hd_deadlock_mode {
  HD_DEADLOCKS_DEFAULT = 0,  ///< HD_DEADLOCKS_CYCLES
  /// Report a cycle of mutex and join waits without deadlines, when it closes.
  HD_DEADLOCKS_CYCLES = 1,
  /// Also report threads that wait on heap objects which nothing that can run can reach. The
  /// `object` of hd_park counts. None is reported while the host holds a wake token.
  HD_DEADLOCKS_REPORT = 2,
  /// Also end those waits with HD_DEADLOCK, on any thread.
  HD_DEADLOCKS_RAISE = 3,
  HD_DEADLOCKS_OFF = 4,
} hd_deadlock_mode;

typedef enum hd_report_kind {
  HD_REPORT_DUMP = 0,         ///< Every thread, on request.
  HD_REPORT_TOTAL = 1,        ///< Every thread, when none can ever run again.
  HD_REPORT_CYCLE = 2,        ///< The threads of one cycle.
  HD_REPORT_UNREACHABLE = 3,  ///< Threads that nothing can reach, and those that wait for them.
} hd_report_kind;

/// A place in the code. What is not known is null or 0.
typedef struct hd_frame {
  const void* address;  ///< A return address.
  const char* function;
  const char* file;
  uint32_t line;
  const char* module;  ///< The executable or library, if no symboliser knew the address.
  uintptr_t offset;    ///< The call's address in that file, as addr2line takes it.
} hd_frame;

/// One thread in a report. Later versions may add fields at the end.
typedef struct hd_report_thread {
  hd_thread thread;
  const char* name;  ///< Or null.
  hd_thread_state state;
  bool is_main;
  bool is_host;
  bool has_started;
  bool has_deadline;  ///< A deadline or an alarm will end its wait.
  uint32_t cycle;     ///< Which of the report's cycles it is on, from 1; or 0.

  const char* what;     ///< What it waits for, such as "a mutex"; null if it does not wait.
  const void* object;   ///< The first object of the wait, or null.
  size_t object_count;  ///< How many objects the wait has.
  const char* label;    ///< Of `object`, or null.
  /// The mutex's owner or the thread being joined, or null. It need not be among the report's.
  const struct hd_report_thread* holder;

  /// Threads with the same spawn site, or the same backtrace, share these pointers.
  const hd_frame* spawn_site;  ///< Or null.
  const hd_frame* frames;      ///< Innermost first.
  size_t frame_count;
} hd_report_thread;

/// Later versions may add fields at the end.
typedef struct hd_report {
  hd_report_kind kind;
  /// Cycles come first, each in its order of waiting, then the main thread, then the rest with
  /// those that are alike side by side.
  const hd_report_thread* const* threads;
  size_t thread_count;
  const char* text;  ///< The same for people to read.
} hd_report;

/// Describes every thread. Right after a total deadlock has ended the caller's wait, the kind is
/// HD_REPORT_TOTAL and the caller appears in that wait; otherwise it is HD_REPORT_DUMP.
///
/// Thread: green. Safepoint: yes. Ownership: the caller passes it to hd_report_free.
/// Failure: null if memory ran out.
HD_API hd_report* hd_report_create(void);

/// Thread: any, even with the runtime stopped. Safepoint: no.
HD_API void hd_report_free(hd_report* report);

/// Sends a report on every thread to `on_report`, or to stderr.
///
/// Thread: green. Safepoint: yes.
HD_API void hd_dump_threads(void);

/// Makes `signal` cause an hd_dump_threads, after which the program goes on. It lasts until
/// hd_signal_watch or hd_signal_unwatch is called for that signal.
///
/// Thread: green. Safepoint: no. Failure: HD_SYSTEM_ERROR, HD_NO_MEMORY.
HD_API hd_status hd_dump_threads_on_signal(int signal);

/// Which check made the caller's last wait that returned HD_DEADLOCK do so.
///
/// Thread: any. Safepoint: no.
HD_API hd_report_kind hd_deadlock_cause(void);

/// How many deadlocks of any kind have been found since the runtime started.
///
/// Thread: any. Safepoint: no.
HD_API uint64_t hd_deadlock_count(void);

/// Zeroes the dead stack just below the caller, if unreachable threads are being sought. A stale
/// word there could end up in a later frame, and hide one. Call it after spawning a thread.
///
/// Thread: green. Safepoint: no.
HD_API void hd_deadlock_clear_stack(void);

/// Names a mutex, a channel or another object of waits in reports. A null `label` removes the name.
/// That of an object in the heap goes with the object.
///
/// Thread: any; green for an object in the heap. Safepoint: no. Ownership: `label` is copied.
/// Failure: HD_NO_MEMORY.
HD_API hd_status hd_object_set_label(const void* object, const char* label);

/// Bits of hd_report_hooks.flags.
enum {
  HD_REPORT_OWN_FRAMES_ONLY = 1 << 0,  ///< Leave out the frames that `symbolize` does not know.
};

/// How a language takes part in reports. Any function may be null. The strings that they give are
/// copied before the same thread calls a hook again.
typedef struct hd_report_hooks {
  size_t size;  ///< sizeof(hd_report_hooks)
  uint64_t flags;
  void* data;

  /// These two run during a pause. They may read the heap, but must not allocate in it or wait.
  /// Names an object that has no hd_object_set_label, or returns null.
  const char* (*label)(void* data, const void* object);
  /// Says where the thread whose hd_local is `local` was spawned. If it returns false, that is
  /// taken to be the caller of hd_spawn.
  bool (*spawn_site)(void* data, void* local, hd_frame* site);

  /// These two run inside a foreign call, perhaps on several threads at once.
  /// Fills in up to `capacity` zeroed frames for a return address, the innermost inlined one first,
  /// and returns how many. With 0 the runtime looks the address up in the symbol tables.
  size_t (*symbolize)(void* data, const void* address, hd_frame* frames, size_t capacity);
  /// Receives, in place of stderr, each dump and each deadlock but a total one, which the main
  /// thread is told of. The report is freed when it returns.
  void (*on_report)(void* data, const hd_report* report);
} hd_report_hooks;

/// Replaces the hooks; null removes them. They outlast a shutdown.
///
/// Thread: any, even with the runtime stopped. Safepoint: no. Ownership: `hooks` is copied.
HD_API void hd_set_report_hooks(const hd_report_hooks* hooks);

#endif
