; Every cycle gets one poll, and no more than it needs.
; RUN: %opt -passes=heddle-safepoints %s | FileCheck %s --implicit-check-not='call void @hd_poll_slow'

; CHECK-LABEL: define i32 @straight(
define i32 @straight(i32 %x) {
  ret i32 %x
}

; CHECK-LABEL: define void @spin(
; CHECK: loop:
; CHECK-NEXT: call {{.*}} asm sideeffect {{.*}}hd_tls_v1
; CHECK: br i1 %{{.*}}, label %poll.slow, label %poll.done, !prof
; CHECK: poll.slow:
; CHECK-NEXT: call void @hd_poll_slow(ptr null)
define void @spin() {
entry:
  br label %loop
loop:
  br label %loop
}

; CHECK-LABEL: define void @two_latches(
; CHECK: call void @hd_poll_slow
define void @two_latches(ptr %flag) {
entry:
  br label %loop
loop:
  %c = load volatile i1, ptr %flag
  br i1 %c, label %left, label %right
left:
  br label %loop
right:
  br label %loop
}

; Neither block dominates the other, so this is no natural loop.
; CHECK-LABEL: define void @irreducible(
; CHECK: call void @hd_poll_slow
define void @irreducible(i1 %c) {
entry:
  br i1 %c, label %a, label %b
a:
  br label %b
b:
  br label %a
}

; The outer loop cannot go round without passing the inner loop's poll.
; CHECK-LABEL: define void @inner_always_entered(
; CHECK: inner:
; CHECK: call void @hd_poll_slow
define void @inner_always_entered(ptr %flag) {
entry:
  br label %outer
outer:
  br label %inner
inner:
  %c = load volatile i1, ptr %flag
  br i1 %c, label %inner, label %next
next:
  br label %outer
}

; CHECK-LABEL: define void @inner_may_be_skipped(
; CHECK: outer:
; CHECK: call void @hd_poll_slow
; CHECK: inner:
; CHECK: call void @hd_poll_slow
define void @inner_may_be_skipped(ptr %flag, i1 %enter) {
entry:
  br label %outer
outer:
  br i1 %enter, label %inner, label %next
inner:
  %c = load volatile i1, ptr %flag
  br i1 %c, label %inner, label %next
next:
  br label %outer
}

; CHECK-LABEL: define void @computed_goto(
; CHECK: call void @hd_poll_slow
define void @computed_goto(ptr %table) {
entry:
  br label %step
step:
  %target = load volatile ptr, ptr %table
  indirectbr ptr %target, [label %step, label %stop]
stop:
  ret void
}

; CHECK-LABEL: define void @opted_out(
define void @opted_out() "heddle-no-safepoints" {
entry:
  br label %loop
loop:
  br label %loop
}
