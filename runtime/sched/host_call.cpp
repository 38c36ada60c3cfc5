#include "sched/host_call.h"

#include "platform/saved_errno.h"
#include "platform/sized_struct.h"
#include "sched/carrier.h"
#include "sched/dispatch.h"
#include "sched/foreign.h"
#include "sched/lifecycle.h"
#include "sched/monitor.h"

namespace heddle::sched {
namespace {

constinit std::atomic<uint32_t> entered_threads{0};

// Ties a new thread to `carrier`, and gets the carrier a worker or a place in the queue for one.
hd_status admit(Carrier& carrier, const hd_thread_options& options, hd_entry entry, void* argument,
                bool may_be_main) {
  Carrier* outer = current_carrier();
  if (outer != nullptr) give_up_foreign_worker(*outer);
  const PauseExclusion exclusion;
  Thread* thread = nullptr;
  if (const hd_status status = create_thread(options, entry, argument, thread); status != HD_OK) {
    return status;
  }
  carrier.dedicated = true;
  carrier.bound_thread = thread;
  thread->carrier = &carrier;

  if (outer != nullptr) {
    // The outer call can wake nobody until this thread ends. Its token covers the admission.
    carrier.outer_thread = outer->foreign_caller.load();
    set_nested_thread(*carrier.outer_thread, thread);
  } else {
    acquire_wake_token();
    carrier.candidacy.thread = thread;
    if (may_be_main) register_main_candidate(carrier.candidacy);
  }
  if (policy != nullptr) policy->note_entry(*thread);
  if (Worker* worker = occupy_vacant_worker(*thread)) {
    carrier.offer.store(worker);
  } else {
    inject(*thread);
  }
  release_wake_token();
  return HD_OK;
}

hd_status enter(hd_thread_options options, hd_entry entry, void* argument, void** result,
                bool may_be_main) {
  if (running_thread() != nullptr) {
    platform::fatal("hd_enter was called from a green thread; call it inside hd_foreign_call");
  }
  const platform::SavedErrno saved;
  Carrier* carrier = nullptr;
  if (const hd_status refusal = enlist_host_carrier(false, carrier); refusal != HD_OK)
    return refusal;
  options.flags |= HD_THREAD_BOUND | HD_THREAD_DETACHED;
  // A lone thread has nobody to be preempted for.
  const bool alone = entered_threads.fetch_add(1) == 0;
  hd_status status = HD_NO_MEMORY;
  if (alone || start_monitor()) {
    status = admit(*carrier, options, entry, argument, may_be_main);
  } else if (workers.closing.load()) {
    status = HD_CLOSED;
  }
  if (status == HD_OK) {
    serve(*carrier);
    if (carrier->bound_thread != nullptr) unregister_main_candidate(carrier->candidacy);
    status = carrier->outcome;
    if (result != nullptr && carrier->bound_thread == nullptr) *result = carrier->result;
  }
  entered_threads.fetch_sub(1);
  discharge_host_carrier(*carrier);
  return status;
}

}  // namespace

hd_status call_on_green_thread(FunctionRef<hd_status(Thread&)> operation) {
  hd_status outcome = HD_CLOSED;
  auto body = [&] { outcome = operation(*running_thread()); };
  const hd_entry entry = [](void* erased) -> void* {
    (*static_cast<decltype(body)*>(erased))();
    return nullptr;
  };
  const hd_status status = enter({.flags = HD_THREAD_SERVICE}, entry, &body, nullptr, false);
  return status == HD_NO_MEMORY ? status : outcome;
}

hd_status serve_with_main_thread(hd_entry entry, void* argument) {
  Carrier* carrier = nullptr;
  if (const hd_status refusal = enlist_host_carrier(true, carrier); refusal != HD_OK)
    return refusal;
  Thread* thread = nullptr;
  hd_status status = create_thread({.flags = HD_THREAD_DETACHED}, entry, argument, thread);
  if (status == HD_OK && !ensure_stack(workers.all[0], *thread)) status = HD_NO_MEMORY;
  if (status == HD_OK) {
    Worker& worker = *occupy_vacant_worker(*thread);
    worker.chosen = thread;
    carrier->offer.store(&worker);
    carrier->candidacy.thread = thread;
    register_main_candidate(carrier->candidacy);
    entered_threads.fetch_add(1);
    admit_host_carriers();
    serve(*carrier);
    entered_threads.fetch_sub(1);
    unregister_main_candidate(carrier->candidacy);
  }
  discharge_host_carrier(*carrier);
  return status;
}

}  // namespace heddle::sched

hd_status hd_enter(const hd_thread_options* options, hd_entry entry, void* argument,
                   void** result) {
  return heddle::sched::enter(heddle::platform::read_sized(options), entry, argument, result, true);
}
