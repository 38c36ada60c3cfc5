; Polls with a handler survive the optimiser, and unwind to the landing pad in force.
; RUN: %opt -passes=heddle-safepoints-early %s | FileCheck %s --check-prefix=EARLY --implicit-check-not=heddle.unwind_scope
; RUN: %opt -passes='default<O2>' %s | FileCheck %s --implicit-check-not=heddle.poll --implicit-check-not='void @hd_poll_slow(ptr {{[@n]}}'

target triple = "x86_64-unknown-linux-gnu"

declare void @heddle.unwind_scope()
declare i32 @__gxx_personality_v0(...)
declare void @ensure(i64) nocallback
declare void @unknown()

; The clean-up sees the counter as it was at the poll.
; EARLY-LABEL: define void @protected(
; EARLY: invoke void @heddle.poll.cycle(ptr @handler)
; EARLY-NEXT: unwind label %pad
; CHECK-LABEL: define void @protected(
; CHECK: [[COUNT:%.*]] = phi i64
; CHECK: invoke void @hd_poll_slow(ptr nonnull @handler)
; CHECK-NEXT: unwind label %pad
; CHECK: call void @ensure(i64 [[COUNT]])
define void @protected() #0 personality ptr @__gxx_personality_v0 {
entry:
  %count = alloca i64
  store i64 0, ptr %count
  invoke void @heddle.unwind_scope() to label %loop unwind label %pad
loop:
  %old = load i64, ptr %count
  %new = add i64 %old, 1
  store i64 %new, ptr %count
  br label %loop
pad:
  %exception = landingpad { ptr, i32 } cleanup
  %last = load i64, ptr %count
  call void @ensure(i64 %last)
  resume { ptr, i32 } %exception
}

; Neither a loop after the region nor one in its pad unwinds to that pad.
; EARLY-LABEL: define void @outside(
; EARLY: after:
; EARLY-NEXT: call void @heddle.poll.cycle(ptr @handler)
; EARLY: cleaning:
; EARLY-NEXT: call void @heddle.poll.cycle(ptr @handler)
; CHECK-LABEL: define void @outside(
; CHECK: call void @hd_poll_slow(ptr nonnull @handler)
define void @outside() #0 personality ptr @__gxx_personality_v0 {
entry:
  invoke void @heddle.unwind_scope() to label %body unwind label %pad
body:
  call void @heddle.unwind_scope()
  br label %after
after:
  br label %after
pad:
  %exception = landingpad { ptr, i32 } cleanup
  br label %cleaning
cleaning:
  br label %cleaning
}

; Without its marker, this loop would be deleted and the function found never to unwind.
define internal void @wait_for(ptr %flag) #0 mustprogress noinline {
entry:
  br label %loop
loop:
  %set = load i1, ptr %flag
  br i1 %set, label %exit, label %loop
exit:
  ret void
}
; CHECK-LABEL: define internal {{.*}}void @wait_for(
; CHECK: call void @hd_poll_slow(ptr nonnull @handler)
; CHECK: load i1, ptr %flag

; CHECK-LABEL: define void @rescues(
; CHECK: invoke {{.*}}void @wait_for(
define void @rescues(ptr %flag) #0 personality ptr @__gxx_personality_v0 {
  invoke void @wait_for(ptr %flag) to label %exit unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } catch ptr null
  call void @ensure(i64 0)
  br label %exit
exit:
  ret void
}

; The poll before a recursive call unwinds as that call does.
; CHECK-LABEL: define void @protected_call(
; CHECK: invoke void @hd_poll_slow(ptr nonnull @handler)
; CHECK-NEXT: unwind label %pad
define void @protected_call() #0 personality ptr @__gxx_personality_v0 {
  invoke void @unknown() to label %exit unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } catch ptr null
  call void @ensure(i64 0)
  br label %exit
exit:
  ret void
}

; The marker leaves the loop before the vectoriser looks at it.
; CHECK-LABEL: define i32 @sum(
; CHECK: call void @hd_poll_slow(ptr nonnull @handler)
; CHECK: vector.body:
; CHECK-NOT: asm sideeffect "{{.+}}"
; CHECK: br i1 %{{.*}}, label %middle.block, label %vector.body
define i32 @sum(ptr %numbers, i64 %n) #0 {
entry:
  br label %head
head:
  %i = phi i64 [0, %entry], [%next, %body]
  %total = phi i32 [0, %entry], [%added, %body]
  %more = icmp slt i64 %i, %n
  br i1 %more, label %body, label %exit
body:
  %address = getelementptr inbounds i32, ptr %numbers, i64 %i
  %number = load i32, ptr %address
  %added = add i32 %total, %number
  %next = add nsw i64 %i, 1
  br label %head
exit:
  ret i32 %total
}

; Unrolling leaves four markers in a row, none of which is needed.
; CHECK-LABEL: define void @unrolled(
define void @unrolled(ptr %p) #0 {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  store volatile i64 %i, ptr %p
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 4
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

attributes #0 = { "heddle-interrupt-handler"="handler" }
