; Short loops have no poll; long counted ones poll between strips.
; RUN: %opt -passes=heddle-safepoints %s | FileCheck %s --implicit-check-not='call void @hd_poll_slow'
; RUN: %opt -passes=heddle-safepoints -pass-remarks=heddle-safepoints -o %t %s 2>&1 | FileCheck %s --check-prefix=REMARK

declare void @work() nocallback

; CHECK-LABEL: define void @hundred(
; REMARK: no poll: the loop runs at most 100 times
define void @hundred(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  store volatile i64 %i, ptr %p
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 100
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; A count that fits in 32 bits still takes seconds.
; CHECK-LABEL: define i32 @counted(
; CHECK: strip:
; CHECK: %strip.left = phi i64
; CHECK: loop:
; CHECK-NOT: asm
; CHECK: br i1 %{{.*}}, label %loop, label %strip.end
; CHECK: strip.poll:
; CHECK: call void @hd_poll_slow
; REMARK: strip-mined: the loop polls once in 8192 iterations
; REMARK: poll: the loop may run long
define i32 @counted(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %next
}

; Each loop is short alone, but their product is not.
; CHECK-LABEL: define void @short_in_short(
; CHECK: outer:
; CHECK: call void @hd_poll_slow
; CHECK: inner:
define void @short_in_short(ptr %p) {
entry:
  br label %outer
outer:
  %i = phi i64 [0, %entry], [%i.next, %next]
  br label %inner
inner:
  %j = phi i64 [0, %outer], [%j.next, %inner]
  store volatile i64 %j, ptr %p
  %j.next = add i64 %j, 1
  %j.more = icmp ult i64 %j.next, 1000
  br i1 %j.more, label %inner, label %next
next:
  %i.next = add i64 %i, 1
  %i.more = icmp ult i64 %i.next, 1000
  br i1 %i.more, label %outer, label %exit
exit:
  ret void
}

; The inner loop may end within one strip, so a poll between strips would not serve the outer one.
; Such a run takes a plain copy of the loop.
; CHECK-LABEL: define void @around_strips(
; CHECK: outer:
; CHECK: call void @hd_poll_slow
; CHECK: br i1 %{{.*}}, label %inner.once, label %strip
; CHECK: inner.once:
; CHECK: br i1 %j.more.once, label %inner.once, label %next
; CHECK: strip.poll:
; CHECK: call void @hd_poll_slow
define void @around_strips(ptr %p, i64 %n) {
entry:
  br label %outer
outer:
  br label %inner
inner:
  %j = phi i64 [0, %outer], [%j.next, %inner]
  store volatile i64 %j, ptr %p
  %j.next = add i64 %j, 1
  %j.more = icmp ne i64 %j.next, %n
  br i1 %j.more, label %inner, label %next
next:
  br label %outer
}

; With a variable step there is no count, but a nearer limit ends each strip.
; CHECK-LABEL: define void @strided(
; CHECK: %strip.stop = select
; CHECK: loop:
; CHECK-NOT: asm
; CHECK: icmp ult i64 %next, %strip.stop
; CHECK: strip.end:
; CHECK: icmp ule i64 %next, %n
; CHECK: call void @hd_poll_slow
define void @strided(ptr %p, i64 %step, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  store volatile i64 %i, ptr %p
  %next = add i64 %i, %step
  %done = icmp ugt i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; A strip is not measured from a variable with an undefined start, though it moves in step.
; CHECK-LABEL: define i64 @undefined_companion(
; CHECK: add i64 %i.strip,
; CHECK: %strip.stop = select
; CHECK: call void @hd_poll_slow
define i64 @undefined_companion(ptr %p, i64 %step, i64 %n) {
entry:
  br label %loop
loop:
  %k = phi i64 [undef, %entry], [%k.next, %loop]
  %i = phi i64 [0, %entry], [%next, %loop]
  store volatile i64 %i, ptr %p
  %k.next = add i64 %k, %step
  %next = add i64 %i, %step
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i64 %k
}

; An inner loop that is seldom entered polls on entry, and the outer one only between its strips.
; CHECK-LABEL: define void @seldom_nested(
; CHECK: outer:
; CHECK-NOT: asm
; CHECK: enter:
; CHECK: call void @hd_poll_slow
; CHECK: inner:
; CHECK: call void @hd_poll_slow
; CHECK: strip.poll:
; CHECK: call void @hd_poll_slow
define void @seldom_nested(ptr %flag, i64 %n) {
entry:
  br label %outer
outer:
  %i = phi i64 [0, %entry], [%i.next, %next]
  %wanted = load volatile i1, ptr %flag
  br i1 %wanted, label %enter, label %next, !prof !{!"branch_weights", i32 1, i32 9}
enter:
  br label %inner
inner:
  %again = load volatile i1, ptr %flag
  br i1 %again, label %inner, label %next
next:
  %i.next = add i64 %i, 1
  %more = icmp ne i64 %i.next, %n
  br i1 %more, label %outer, label %exit
exit:
  ret void
}

; The inner loop is copied, so what it computes cannot end the outer one's strips.
; CHECK-LABEL: define void @position_from_inner(
; CHECK: outer:
; CHECK: call void @hd_poll_slow
; CHECK: inner.once:
; CHECK: strip.poll:
; CHECK: call void @hd_poll_slow
define void @position_from_inner(ptr %p, i64 %step, i64 %n, i64 %m) {
entry:
  br label %outer
outer:
  %i = phi i64 [0, %entry], [%i.next, %next]
  %stop = load volatile i1, ptr %p
  br i1 %stop, label %exit, label %inner, !prof !{!"branch_weights", i32 9, i32 1}
inner:
  %j = phi i64 [0, %outer], [%j.next, %inner]
  store volatile i64 %j, ptr %p
  %i.next = add i64 %i, %step
  %j.next = add i64 %j, 1
  %again = icmp ne i64 %j.next, %m
  br i1 %again, label %inner, label %next
next:
  %more = icmp ult i64 %i.next, %n
  br i1 %more, label %outer, label %exit
exit:
  ret void
}

; Nothing bounds the time of a call.
; CHECK-LABEL: define void @few_calls(
; CHECK-NOT: strip
; CHECK: call void @hd_poll_slow
define void @few_calls() {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  call void @work()
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 100
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; A cycle inside a short loop is not excused with it.
; CHECK-LABEL: define void @irreducible_inside(
; CHECK: loop:
; CHECK: call void @hd_poll_slow
; CHECK: {{^}}a:
; CHECK: call void @hd_poll_slow
define void @irreducible_inside(ptr %flag, i1 %side) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %latch]
  br i1 %side, label %a, label %b
a:
  br label %b
b:
  %c = load volatile i1, ptr %flag
  br i1 %c, label %a, label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 4
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
