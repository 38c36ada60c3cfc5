// The channel.
//
// A value goes straight to a waiting receiver, and a receiver that makes room takes in the value of
// a waiting sender. So a woken thread has nothing left to compete for, and order is kept.
//
// Invariants, under the lock: receivers wait only while the buffer is empty; senders wait only
// while it is at its capacity; nobody waits once the channel is closed. A list may also hold
// threads whose wait is over.
#pragma once

#include <atomic>

#include "heddle/sync.h"
#include "sched/dispatch.h"
#include "sched/roots.h"
#include "sched/wait.h"
#include "sync/channel_buffer.h"

namespace heddle::sync {

using sched::Thread;
using sched::ThreadList;

class Channel {
 public:
  static Channel& from(hd_channel* channel) { return *reinterpret_cast<Channel*>(channel); }

  [[gnu::always_inline]] hd_status send(Thread& self, void* value, hd_time deadline) {
    for (guard_.lock();;) {
      if (closed_) return unlock_with(HD_CLOSED);
      if (!receivers_.empty() && hand_to_receiver(self, value)) return HD_OK;
      if (buffer_.length() >= capacity()) break;
      if (!buffer_.full()) {
        buffer_.push_back(value);
        return unlock_with(HD_OK);
      }
      if (!grow()) return unlock_with(HD_NO_MEMORY);
    }
    self.roots.message = value;
    if (self.has(Thread::kHost)) note_roots_changed_by_host(self);
    const hd_status status = wait(senders_, self, "room in a channel", deadline);
    self.roots.message = nullptr;
    return status;
  }

  [[gnu::always_inline]] hd_status receive(Thread& self, void*& value, hd_time deadline) {
    ThreadList woken;
    guard_.lock();
    if (!take(value, woken)) {
      if (closed_) return unlock_with(HD_CLOSED);
      const hd_status status = wait(receivers_, self, "a value from a channel", deadline);
      return status == HD_OK ? accept(self, value) : status;
    }
    guard_.unlock();
    make_ready(woken);
    return HD_OK;
  }

  void set_capacity(size_t new_capacity) {
    guard_.lock();
    capacity_plus_one_ = new_capacity + 1;
    while (!senders_.empty() && buffer_.length() < capacity()) {
      if (buffer_.full()) {
        if (grow()) continue;
        break;
      }
      ThreadList woken;
      admit_sender(woken);
      guard_.unlock();
      make_ready(woken);
      guard_.lock();
    }
    guard_.unlock();
  }

  // For a channel that is used only after this call. It needs no lock, since nobody reads the
  // capacity before some caller's exchange has set it.
  void bound_if_zeroed(size_t bound) {
    const std::atomic_ref word(capacity_plus_one_);
    if (size_t zero = 0; word.load(std::memory_order_acquire) == 0) {
      word.compare_exchange_strong(zero, bound + 1);
    }
  }

  bool peek(void*& value) {
    const std::lock_guard held(guard_);
    if (buffer_.length() != 0) value = buffer_.front();
    return buffer_.length() != 0;
  }

  void close() {
    ThreadList woken;
    guard_.lock();
    closed_ = true;
    wake_all(receivers_, HD_CLOSED, woken);
    wake_all(senders_, HD_CLOSED, woken);
    guard_.unlock();
    make_ready(woken);
  }

  hd_channel_state state() {
    const std::lock_guard held(guard_);
    return {buffer_.length(), capacity(), receivers_.size() + senders_.size(), closed_};
  }

  void destroy() { buffer_.release(); }

 private:
  friend class Selection;

  size_t capacity() const { return capacity_plus_one_ - 1; }

  hd_status unlock_with(hd_status status) {
    guard_.unlock();
    return status;
  }

  hd_status wait(sched::WaitList& list, Thread& self, const char* what, hd_time deadline) {
    return wait_in(list, guard_, self, {what, this}, deadline);
  }

  // Removes the oldest value, if there is one in the buffer or with a sender.
  [[gnu::always_inline]] bool take(void*& value, ThreadList& woken) {
    if (buffer_.length() != 0) {
      value = buffer_.pop_front();
      if (!senders_.empty() && buffer_.length() < capacity()) admit_sender(woken);
      return true;
    }
    const sched::Waiter* sender = wake_first_waiter(senders_, HD_OK, woken);
    if (sender != nullptr) value = sent_by(*sender);
    return sender != nullptr;
  }

  static void* sent_by(const sched::Waiter& sender) {
    if (&sender == &sender.thread->waiter) [[likely]]
      return sender.thread->roots.message;
    return static_cast<const sched::ExtraWaiter&>(sender).message;
  }

  // Without the lock, for a receiver that has been woken with a value.
  [[gnu::always_inline]] hd_status accept(Thread& self, void*& value) {
    void* given = std::exchange(self.roots.message, nullptr);
    if (self.unmasked_interrupts() != 0 && pass_on(self, given)) return HD_INTERRUPTED;
    value = given;
    return HD_OK;
  }

  [[gnu::always_inline]] bool give(const Thread& self, void* value, ThreadList& woken) {
    Thread* receiver = wake_first(receivers_, HD_OK, woken);
    if (receiver == nullptr) return false;
    receiver->roots.message = value;
    note_roots_changed_by(self, *receiver);
    return true;
  }

  // Releases the lock if it succeeds.
  [[gnu::always_inline]] bool hand_to_receiver(const Thread& self, void* value) {
    ThreadList woken;
    if (!give(self, value, woken)) return false;
    guard_.unlock();
    make_ready(woken);
    return true;
  }

  // The buffer has a free slot.
  void admit_sender(ThreadList& woken) {
    if (const sched::Waiter* sender = wake_first_waiter(senders_, HD_OK, woken)) {
      buffer_.push_back(sent_by(*sender));
    }
  }

  // Drops the lock meanwhile, so the caller must look at everything again.
  [[gnu::noinline]] bool grow() {
    const size_t size = buffer_.grown_size();
    guard_.unlock();
    ChannelStorage storage = ChannelStorage::allocate(this, size);
    if (storage.slots != nullptr) {
      guard_.lock();
      const ChannelStorage left_over = buffer_.grow_into(storage);
      guard_.unlock();
      left_over.release();
    }
    guard_.lock();
    return storage.slots != nullptr;
  }

  // Returns a value to the front of the channel, even above its capacity. False if memory ran out.
  [[gnu::noinline]] bool pass_on(const Thread& self, void* value) {
    for (guard_.lock(); !hand_to_receiver(self, value);) {
      if (!buffer_.full()) {
        buffer_.push_front(value);
        guard_.unlock();
        break;
      }
      if (!grow()) {
        guard_.unlock();
        return false;
      }
    }
    return true;
  }

  platform::RankedSpinLock<platform::LockRank::kChannel> guard_;
  bool closed_;
  size_t capacity_plus_one_;  // So that zero means unbounded.
  sched::WaitList receivers_;
  sched::WaitList senders_;
  ChannelBuffer buffer_;
};

static_assert(sizeof(Channel) <= sizeof(hd_channel));

// Runs `operation` for the calling host thread. That may not write to the heap, so a green thread
// acts for it on channels in there.
hd_status operate_from_host(bool in_heap, FunctionRef<hd_status(Thread&)> operation);

}  // namespace heddle::sync
