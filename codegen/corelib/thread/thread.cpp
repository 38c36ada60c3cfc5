// The life of a thread: start, end, join, and what the end of the program and a fork do to it.
#include "corelib/thread/thread.h"

#include <sys/resource.h>

#include <algorithm>

#include "corelib/heddle/scheduling.h"
#include "corelib/kernel/program.h"
#include "corelib/object/define.h"
#include "corelib/string/builder.h"
#include "corelib/thread/classes.h"
#include "corelib/thread/fiber_switch.h"
#include "corelib/thread/interrupts.h"
#include "corelib/thread/priority.h"
#include "corelib/thread/thread_group.h"
#include "corelib/thread/thread_list.h"
#include "corelib/thread/wait.h"
#include "heddle/seed.h"

namespace rb {

Class* cThread;

namespace {

// Room for ruby's 10,000 levels of a method that is not optimised. Only touched pages cost memory.
constexpr size_t kThreadStackSize = size_t{4} << 20;
// How long the exit of the program lets a thread that is being killed run its ensure clauses.
constexpr int64_t kUnwindingGraceNs = 100'000'000;

rlim_t address_space_limit;
Thread* the_main_thread;
bool main_has_ended;
bool report_by_default = true;
bool abort_on_any_exception;

void set_flag(bool& flag, bool value) { __atomic_store_n(&flag, value, __ATOMIC_RELAXED); }

// Makes a Thread for the caller, which is running already.
Thread* adopt_caller() {
  Thread* thread = allocate<Thread>(cThread);
  thread->handle = hd_self();
  thread->group = default_thread_group();
  thread->has_run = true;
  thread->reports_exception = true;
  FiberState* state = fiber_state();
  store(state, state->thread, thread);
  return thread;
}

void report_exception(Thread* thread, Value error) {
  StringBuilder report;
  report.append_inspect(thread);
  report.append(" terminated with exception (report_on_exception is true):\n");
  report.append_to_s(error_report(error));
  write_error(report.view());
}

[[gnu::noinline]] void end_with_exception(Thread* thread, Value error) {
  const bool is_exit = is_a(error, eSystemExit);
  if (!is_exit && load(thread->reports_exception)) {
    hd_note_failure("an uncaught exception");
    protect([&] {
      report_exception(thread, error);
      return kNil;
    });
  }
  store(thread, thread->error, error);
  if (is_exit || load(thread->aborts_on_exception) || load(abort_on_any_exception)) {
    protect([&] {
      raise_in_thread(main_thread(), error);
      return kNil;
    });
  }
}

void* run_thread(void* argument) {
  Thread* thread = static_cast<Thread*>(argument);
  thread->has_run = true;
  Outcome outcome = protect([thread] {
    if (load(thread->pending) != nullptr) handle_interrupts(Occasion::kBlocking);
    Proc* body = std::exchange(thread->body, nullptr);
    return call_proc(body, SavedArgs::restore(std::exchange(thread->arguments, nullptr)));
  });
  if (thread->exit_handlers != nullptr) [[unlikely]]
    run_exit_handlers(thread, outcome);
  // In the child of a fork, any thread may have become the main one.
  if (thread == main_thread()) finish_program(outcome.unwound ? outcome.value : kNil);

  if (!outcome.unwound) {
    store(thread, thread->result, outcome.value);
  } else if (is_exception(outcome.value)) {
    end_with_exception(thread, outcome.value);
  }
  if (Fiber* root = load(thread->root_fiber)) root->status = FiberStatus::kTerminated;
  unlist_thread(thread);
  return nullptr;
}

// Under `ulimit -v` a crowd of threads gets smaller stacks, so that thousands still fit.
size_t affordable_stack() {
  const size_t share = address_space_limit / (count_listed_threads() + 1);
  if (share >= 8 * kThreadStackSize) return kThreadStackSize;
  return share >= kThreadStackSize ? kThreadStackSize / 4 : kThreadStackSize / 16;
}

void start_thread(Thread* thread, Args args, Proc* body) {
  if (load(main_has_ended)) raise(eThreadError, "can't alloc thread");
  Thread* parent = current_thread();
  ThreadGroup* group = load(parent->group);
  if (group->frozen()) raise(eThreadError, "can't start a new thread (frozen ThreadGroup)");

  store(thread, thread->body, body);
  store(thread, thread->arguments, SavedArgs::save(args));
  store(thread, thread->group, group);
  store(thread, thread->masks, parent->masks);
  thread->origin = body->signature;
  thread->priority = load(parent->priority);
  thread->reports_exception = load(report_by_default);
  if (const Value storage = current_fiber_storage(); !storage.is_nil()) {
    Fiber* root = running_fiber_of(thread);
    store(root, root->storage, storage);
  }

  auto* state = allocate_record<FiberState>();
  state->thread = thread;
  hd_thread_options options{};
  options.size = sizeof(options);
  options.stack_size = address_space_limit == RLIM_INFINITY ? kThreadStackSize : affordable_stack();
  options.flags = HD_THREAD_DETACHED;
  options.local = state;
  become_multithreaded();
  list_thread(thread);
  const hd_status status = hd_spawn(&options, run_thread, thread, &thread->handle);
  if (status != HD_OK) {
    unlist_thread(thread);
    raise(eThreadError, "can't create Thread: %s", hd_status_text(status));
  }
  hd_switch_point();
}

Thread* allocate_thread(Class* klass) {
  Thread* thread = allocate<Thread>(klass);
  thread->group = default_thread_group();
  return thread;
}

Thread* thread_new(Class* klass, Args args, Block block) {
  Thread* thread = allocate_thread(klass);
  send_args(thread, "initialize"_sym, args, block);
  if (load(thread->handle) == 0) {
    raise(eThreadError, "uninitialized thread - check '%s#initialize'", module_name(klass));
  }
  return thread;
}

void thread_initialize(Thread* self, Args args, Block block) {
  if (!block) raise(eThreadError, "must be called with a block");
  if (load(self->handle) != 0) {
    if (self->origin == nullptr) raise(eThreadError, "already initialized thread");
    raise(eThreadError, "already initialized thread - %s:%u", self->origin->file,
          self->origin->line);
  }
  start_thread(self, args, block.proc);
}

Thread* thread_start(Class* klass, Args args, Block block) {
  if (!block) raise(eArgumentError, "tried to create Proc object without a block");
  Thread* thread = allocate_thread(klass);
  start_thread(thread, args, block.proc);
  return thread;
}

bool await(const Thread* thread, hd_time deadline) {
  const auto attempt = [&] { return hd_await(thread->handle, deadline); };
  return blocking_wait(attempt, deadline == HD_FOREVER) == HD_OK;
}

bool join(Thread* thread, hd_time deadline) {
  if (thread == current_thread()) raise(eThreadError, "Target thread must not be current thread");
  if (thread == main_thread()) raise(eThreadError, "Target thread must not be main thread");
  if (!await(thread, deadline)) return false;
  if (!thread->has_run) raise(eThreadError, "can't create Thread: Cannot allocate memory");
  poll();  // What the thread sent to this one, its own error included, arrives inside the join.
  if (thread->error.is_nil()) return true;
  raise(thread->error);
}

Thread* thread_join(Thread* self, Optional limit) {
  return join(self, deadline_from_timeout(limit.value_or(kNil))) ? self : nullptr;
}

Value thread_value(Thread* self) {
  join(self, HD_FOREVER);
  return self->result;
}

// A thread that was inside Thread.new during one round may have added another, for the next.
void kill_and_await_other_threads() {
  for (;;) {
    Array* others = new_array();
    const hd_time end_of_grace = hd_after(kUnwindingGraceNs);
    array_each(living_threads(), [&](Value each) {
      Thread* thread = as<Thread>(each);
      if (thread == main_thread()) return;
      if (load(thread->is_dying) && hd_thread_get_state(thread->handle) != HD_THREAD_WAITING) {
        await(thread, end_of_grace);
      }
      array_push(others, thread);
    });
    if (others->empty()) return;
    kill_together(others->elements());
    array_each(others, [](Value thread) {
      while (hd_resume(as<Thread>(thread)->handle) == HD_OK) {
      }
    });
    array_each(others, [](Value thread) { await(as<Thread>(thread), HD_FOREVER); });
  }
}

// It gives up on the rest if a signal raises, or if their ensure clauses deadlock.
void stop_other_threads() {
  set_flag(main_has_ended, true);
  discard_interrupts();
  protect([] {
    kill_and_await_other_threads();
    return kNil;
  });
}

void define_exception_settings() {
  def(cThread, "report_on_exception", [](Thread* self) { return load(self->reports_exception); });
  def(cThread, "abort_on_exception", [](Thread* self) { return load(self->aborts_on_exception); });
  def(cThread, "report_on_exception=", [](Thread* self, Value on) {
    set_flag(self->reports_exception, on.truthy());
    return on;
  });
  def(cThread, "abort_on_exception=", [](Thread* self, Value on) {
    set_flag(self->aborts_on_exception, on.truthy());
    return on;
  });
  def_singleton(cThread, "report_on_exception", [](Value) { return load(report_by_default); });
  def_singleton(cThread, "abort_on_exception", [](Value) { return load(abort_on_any_exception); });
  def_singleton(cThread, "report_on_exception=", [](Value, Value on) {
    set_flag(report_by_default, on.truthy());
    return on;
  });
  def_singleton(cThread, "abort_on_exception=", [](Value, Value on) {
    set_flag(abort_on_any_exception, on.truthy());
    return on;
  });
}

}  // namespace

SavedArgs* SavedArgs::save(Args args) {
  if (args.empty()) return nullptr;
  auto* saved = allocate_record<SavedArgs>(args.size() * sizeof(Value));
  saved->count = args.count;
  saved->has_keywords = args.has_keywords;
  std::copy(args.begin(), args.end(), reinterpret_cast<Value*>(saved + 1));
  return saved;
}

Args SavedArgs::restore(const SavedArgs* saved) {
  if (saved == nullptr) return {};
  return {reinterpret_cast<const Value*>(saved + 1), saved->count, saved->has_keywords != 0};
}

Thread* main_thread() { return the_main_thread; }

bool is_alive(const Thread* thread) {
  if (thread == main_thread()) return !load(main_has_ended);
  return hd_thread_get_state(load(thread->handle)) != HD_THREAD_ENDED;
}

void adopt_threads_after_fork() {
  Thread* survivor = current_thread();
  the_main_thread = survivor;
  main_has_ended = false;
  survivor->in_trap = false;
  discard_interrupts();
  array_each(listed_threads(), [](Value thread) {
    as<Thread>(thread)->has_run = true;
    unlist_thread(as<Thread>(thread));
  });
  list_thread(survivor);
  hd_interrupt_mask(0);
}

void attach_service_thread() {
  become_multithreaded();
  if (fiber_state() == nullptr) hd_set_local(allocate_record<FiberState>());
  if (current_thread() == nullptr) adopt_caller();
}

void define_thread_life_cycle() {
  cThread = define_class<Thread>("Thread", cObject, nullptr, nullptr);
  native_type<Thread>.name = "VM/thread";  // As ruby's TypeError calls it.
  rlimit limit{RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  address_space_limit = limit.rlim_cur;
  init_thread_list();
  add_root(the_main_thread);
  the_main_thread = adopt_caller();
  list_thread(the_main_thread);
  program_hooks.stop_other_threads = stop_other_threads;

  def_singleton(cThread, "new", thread_new);
  def_singleton(cThread, {"start", "fork"}, thread_start);
  def_singleton(cThread, "current", [](Value) { return current_thread(); });
  def_singleton(cThread, "main", [](Value) { return main_thread(); });
  def_singleton(cThread, "list", [](Value) { return living_threads(); });
  def(cThread, "initialize", thread_initialize);
  def(cThread, "join", thread_join);
  def(cThread, "value", thread_value);
  define_exception_settings();
}

}  // namespace rb
