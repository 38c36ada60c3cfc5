; Nothing that belongs to an OS thread is carried across a safepoint.
; RUN: %opt -passes=heddle-safepoints %s | FileCheck %s
; RUN: %opt -passes='default<O2>' %s | FileCheck %s

@counters = thread_local global [2 x i64] zeroinitializer
declare ptr @__errno_location() nounwind willreturn memory(none)
declare void @blocks() nocallback
declare i32 @__cxa_guard_acquire(ptr) nounwind
declare void @__cxa_guard_release(ptr) nounwind

; CHECK-LABEL: define i32 @errno_after_call(
; CHECK: [[FIRST:%.*]] = {{.*}}call {{.*}}@heddle.current.__errno_location()
; CHECK: store i32 7, ptr [[FIRST]]
; CHECK: call void @blocks()
; CHECK-NEXT: [[SECOND:%.*]] = call {{.*}}@heddle.current.__errno_location()
; CHECK-NEXT: load i32, ptr [[SECOND]]
define i32 @errno_after_call() {
  %errno = call ptr @__errno_location()
  store i32 7, ptr %errno
  call void @blocks()
  %value = load i32, ptr %errno
  ret i32 %value
}

; CHECK-LABEL: define void @variable_in_loop(
; CHECK: call void @hd_poll_slow
; CHECK: [[BLOCK:%.*]] = call {{.*}}@heddle.current.counters()
; CHECK-NEXT: [[SLOT:%.*]] = getelementptr {{.*}} ptr [[BLOCK]]
; CHECK-NEXT: store volatile i64 1, ptr [[SLOT]]
define void @variable_in_loop() {
entry:
  %block = call ptr @llvm.threadlocal.address.p0(ptr @counters)
  %slot = getelementptr inbounds i64, ptr %block, i64 1
  br label %loop
loop:
  store volatile i64 1, ptr %slot
  br label %loop
}

; CHECK-LABEL: define void @initialise_static(
; CHECK: call {{.*}}@heddle.guard_acquire(ptr %guard)
; CHECK: call {{.*}}@heddle.guard_release(ptr %guard)
define void @initialise_static(ptr %guard) {
  %won = call i32 @__cxa_guard_acquire(ptr %guard)
  call void @__cxa_guard_release(ptr %guard)
  ret void
}

; CHECK-LABEL: define internal {{.*}}@heddle.guard_acquire(
; CHECK: call ptr @hd_foreign_call(ptr {{.*}}@heddle.guard_wait
; CHECK: call void @hd_preemption_disable()
; CHECK-LABEL: define internal {{.*}}@heddle.guard_release(
; CHECK-NEXT: call void @__cxa_guard_release(
; CHECK-NEXT: call void @hd_preemption_enable()
