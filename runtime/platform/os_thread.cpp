#include "platform/os_thread.h"

#include <sys/prctl.h>

#include <cerrno>
#include <initializer_list>

#include "platform/saved_errno.h"

namespace heddle::platform {

bool OsThread::start(const char* name, void (*body)(void*), void* argument,
                     const sigset_t* signal_mask) {
  constexpr size_t kStackSize = size_t{1} << 20;
  const SavedErrno saved;
  name_ = name;
  body_ = body;
  argument_ = argument;

  sigset_t blocked;
  sigset_t original;
  sigfillset(&blocked);
  for (const int synchronous : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF}) {
    sigdelset(&blocked, synchronous);
  }
  pthread_sigmask(SIG_SETMASK, signal_mask != nullptr ? signal_mask : &blocked, &original);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackSize);
  int error = pthread_create(&handle_, &attributes, trampoline, this);
  // The stack also holds the host's thread-local data, which may not fit.
  if (error == EINVAL) error = pthread_create(&handle_, nullptr, trampoline, this);
  pthread_attr_destroy(&attributes);
  pthread_sigmask(SIG_SETMASK, &original, nullptr);
  return error == 0;
}

void* OsThread::trampoline(void* self) {
  const auto* thread = static_cast<const OsThread*>(self);
  prctl(PR_SET_NAME, thread->name_);
  thread->body_(thread->argument_);
  return nullptr;
}

void OsThread::join() { pthread_join(handle_, nullptr); }
void OsThread::detach() { pthread_detach(handle_); }

void use_precise_timers() { prctl(PR_SET_TIMERSLACK, 1UL); }

}  // namespace heddle::platform
