#include "corelib/thread/interrupts.h"

#include "corelib/hash/hash.h"
#include "corelib/heddle/limits.h"
#include "corelib/kernel/program.h"
#include "corelib/object/buffer.h"
#include "corelib/object/define.h"
#include "corelib/string/string.h"
#include "corelib/thread/classes.h"
#include "corelib/thread/priority.h"
#include "corelib/thread/timer.h"
#include "corelib/thread/wait.h"

namespace rb {

struct PendingInterrupt {
  PendingInterrupt* next;
  Value payload;  // An exception, or the thread to kill.
  bool kills_again;
};

// One call of Thread.handle_interrupt. It is immutable, so a new thread shares its parent's.
struct InterruptMask {
  const InterruptMask* outer;
  SavedArgs* rules;  // Modules and timings, alternating.
};

namespace {

// After one interrupt the next waits until the thread blocks, so that the first one's `rescue` can
// run. A thread that does not block gets it after this long.
constexpr int64_t kRedeliveryDelayNs = 100'000'000;

void (*signal_dispatcher)();
hd_mutex unwinding_gate;  // Held by kill_together.

void append(Thread* thread, Value payload, bool kills_again = false) {
  auto* entry = allocate_record<PendingInterrupt>();
  entry->payload = payload;
  entry->kills_again = kills_again;
  thread->pending_lock.lock();
  if (PendingInterrupt* last = thread->last_pending) {
    store(last, last->next, entry);
  } else {
    store(thread, thread->pending, entry);
  }
  store(thread, thread->last_pending, entry);
  thread->pending_lock.unlock();
}

// The entry keeps its `next`, for whoever is walking the queue.
void remove(Thread* thread, const PendingInterrupt* entry) {
  thread->pending_lock.lock();
  PendingInterrupt* previous = nullptr;
  for (PendingInterrupt* each = thread->pending; each != entry; each = each->next) previous = each;
  if (previous != nullptr) {
    store(previous, previous->next, entry->next);
  } else {
    store(thread, thread->pending, entry->next);
  }
  if (thread->last_pending == entry) store(thread, thread->last_pending, previous);
  thread->pending_lock.unlock();
}

void clear_queue(Thread* thread) {
  thread->pending_lock.lock();
  store(thread, thread->pending, nullptr);
  thread->last_pending = nullptr;
  thread->pending_lock.unlock();
}

// Masks see a kill as an Integer, as ruby's do.
Class* class_for_masks(const PendingInterrupt* entry) {
  return is<Thread>(entry->payload) ? cInteger : class_of(entry->payload);
}

// The innermost mask that names an ancestor decides, by its nearest ancestor.
Value timing_of(const Thread* thread, const PendingInterrupt* entry) {
  for (const InterruptMask* mask = thread->masks; mask != nullptr; mask = mask->outer) {
    const Args rules = SavedArgs::restore(mask->rules);
    for (const Class* ancestor : *load(class_for_masks(entry)->ancestors)) {
      for (size_t i = 0; i < rules.size(); i += 2) {
        if (rules[i] == ancestor) return rules[i + 1];
      }
    }
  }
  return "immediate"_sym;
}

PendingInterrupt* first_deliverable(const Thread* thread, Occasion occasion) {
  for (PendingInterrupt* entry = load(thread->pending); entry; entry = load(entry->next)) {
    const Value timing = timing_of(thread, entry);
    if (timing == "immediate"_sym) return entry;
    if (timing == "on_blocking"_sym && occasion == Occasion::kBlocking) return entry;
  }
  return nullptr;
}

void plan_redelivery(Thread* thread) {
  const bool is_needed = first_deliverable(thread, Occasion::kRunning) != nullptr;
  if (!is_needed && thread->redelivery == 0) return;
  thread->redelivery = is_needed ? hd_after(kRedeliveryDelayNs) : 0;
  set_alarm(thread);
}

[[noreturn]] void die(Thread* thread) {
  __atomic_store_n(&thread->is_dying, true, __ATOMIC_RELAXED);
  clear_queue(thread);
  plan_redelivery(thread);
  if (hd_mutex_owner(&unwinding_gate) != 0) {
    lock_uninterruptibly(&unwinding_gate);
    hd_mutex_unlock(&unwinding_gate);
  }
  unwind(thread);
}

void deliver(Thread* thread, Occasion occasion) {
  while (const PendingInterrupt* entry = first_deliverable(thread, occasion)) {
    remove(thread, entry);
    store(thread, thread->last_interrupt, entry->payload);
    if (!is<Thread>(entry->payload)) {
      plan_redelivery(thread);
      raise(entry->payload);
    }
    if (!thread->is_dying || entry->kills_again) die(thread);
  }
  plan_redelivery(thread);
}

void dispatch_signals(Thread* thread) {
  const hd_interrupts outer_mask = hd_interrupt_mask(kInterruptSignal);
  thread->in_trap = true;
  ensure(
      [] {
        signal_dispatcher();
        return kNil;
      },
      [&] {
        thread->in_trap = false;
        hd_interrupt_mask(outer_mask);
      });
}

void settle_cause(Value exception, Value cause) {
  if (!is_frozen(exception) && ivar_lookup(exception, "cause"_sym).is_undef()) {
    ivar_set(exception, "cause"_sym, cause);
  }
}

void send_interrupt(Thread* thread, Value payload, bool kills_again = false) {
  append(thread, payload, kills_again);
  hd_interrupt(thread->handle, kInterruptQueued);
}

void thread_raise(Thread* self, Args args) {
  if (is_alive(self)) raise_in_thread(self, exception_to_send(args));
  give_way();
}

Thread* thread_kill(Thread* self) {
  kill_thread(self);
  give_way();
  return self;
}

bool thread_has_pending_interrupt(Thread* self, Optional kind) {
  const PendingInterrupt* entry = load(self->pending);
  if (entry == nullptr || !kind.given()) return entry != nullptr;
  if (!is<Class>(*kind)) raise(eTypeError, "class or module required for rescue clause");
  for (; entry != nullptr; entry = load(entry->next)) {
    if (inherits(class_for_masks(entry), as<Class>(*kind))) return true;
  }
  return false;
}

SavedArgs* mask_rules(Value hash) {
  ValueBuffer rules;
  for (const auto [module, timing] : HashEntries(to_hash(hash))) {
    if (timing != "immediate"_sym && timing != "on_blocking"_sym && timing != "never"_sym) {
      raise(eArgumentError, "unknown mask signature");
    }
    rules.push(module);
    rules.push(timing);
  }
  return SavedArgs::save({rules.data(), rules.size()});
}

Value thread_handle_interrupt(Value, Value hash, Block block) {
  if (!block) raise(eArgumentError, "block is needed.");
  SavedArgs* rules = mask_rules(hash);
  Thread* thread = current_thread();
  auto* mask = allocate_record<InterruptMask>();
  mask->outer = thread->masks;
  mask->rules = rules;
  store(thread, thread->masks, mask);
  return ensure(
      [&] {
        deliver(thread, Occasion::kRunning);
        return block(kNil);
      },
      [&] {
        // Fibers share the stack of masks, and may leave it in any order.
        store(thread, thread->masks, thread->masks->outer);
        deliver(thread, Occasion::kRunning);
      });
}

}  // namespace

// Each reason is taken only when its turn comes, so that it stays pending if an earlier one raises.
void handle_interrupts(Occasion occasion) {
  Thread* thread = current_thread();
  if (hd_interrupt_take(hd_interrupt_pending() & kInterruptSignal) != 0) dispatch_signals(thread);
  if (hd_interrupt_take(kInterruptAlarm) != 0) expire_timer(thread, occasion);
  if (hd_interrupt_take(kInterruptAllocation) != 0) queue_allocation_error();
  hd_interrupt_take(~(kInterruptSignal | kInterruptAllocation | kInterruptAlarm));
  deliver(thread, occasion);
}

bool has_deliverable_interrupt(Occasion occasion) {
  return first_deliverable(current_thread(), occasion) != nullptr;
}

void set_signal_dispatcher(void (*dispatch)()) { signal_dispatcher = dispatch; }

Value exception_to_send(Args args, Value default_cause) {
  const Value exception =
      args.empty() ? new_error(eRuntimeError, string_new()) : exception_from_args(args);
  // The cause's own comes first, so that no later raise can close a circle.
  if (!default_cause.is_nil()) settle_cause(default_cause, kNil);
  settle_cause(exception, default_cause);
  return exception;
}

void raise_in_thread(Thread* thread, Value exception) {
  if (!is_alive(thread)) return;
  send_interrupt(thread, exception);
  if (thread == current_thread()) handle_interrupts(Occasion::kRunning);
}

void queue_own_exception(Value exception) { append(current_thread(), exception); }

void withdraw_own_exception(Value exception) {
  Thread* thread = current_thread();
  for (PendingInterrupt* entry = load(thread->pending); entry; entry = load(entry->next)) {
    if (entry->payload == exception && timing_of(thread, entry) == "immediate"_sym) {
      return remove(thread, entry);
    }
  }
}

void demote_own_exception(Value exception, Value earlier) {
  Thread* thread = current_thread();
  if (thread->last_interrupt == exception) store(thread, thread->last_interrupt, earlier);
}

void discard_interrupts() {
  Thread* thread = current_thread();
  clear_queue(thread);
  thread->timers = nullptr;
  thread->redelivery = 0;
  set_alarm(thread);
}

void kill_thread(Thread* thread) {
  if (load(thread->is_dying) || !is_alive(thread)) return;
  if (thread == main_thread()) raise(send(eSystemExit, "new"_sym, kTrue, string_new("exit")));
  if (thread == current_thread()) die(thread);
  send_interrupt(thread, thread);
}

void kill_together(Args threads) {
  lock_uninterruptibly(&unwinding_gate);
  ensure(
      [&] {
        for (const Value each : threads) {
          send_interrupt(as<Thread>(each), each, load(as<Thread>(each)->is_dying));
        }
        return kNil;
      },
      [] { hd_mutex_unlock(&unwinding_gate); });
}

void define_interrupts() {
  program_hooks.handle_interrupts = [] { handle_interrupts(Occasion::kRunning); };

  def(cThread, "raise", thread_raise);
  def(cThread, {"kill", "terminate", "exit"}, thread_kill);
  def(cThread, "pending_interrupt?", thread_has_pending_interrupt);
  def_singleton(cThread, "kill", [](Value, Thread* thread) { return thread_kill(thread); });
  def_singleton(cThread, "exit", [](Value) { return thread_kill(current_thread()); });
  def_singleton(cThread, "handle_interrupt", thread_handle_interrupt);
  def_singleton(cThread, "pending_interrupt?", [](Value, Optional kind) {
    return thread_has_pending_interrupt(current_thread(), kind);
  });
}

}  // namespace rb
