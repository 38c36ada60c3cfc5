; An object stays alive while a pointer that may lie outside it is in use.
; RUN: %opt -passes=heddle-safepoints %s | FileCheck %s --implicit-check-not='asm sideeffect "", "r"'

declare void @blocks() nocallback

; CHECK-LABEL: define i64 @before_the_object(
; CHECK: call void @blocks()
; CHECK-NEXT: call void asm sideeffect "", "r"(ptr %p)
define i64 @before_the_object(ptr %p, i64 %i, i64 %minus_k) {
  %outside = getelementptr i64, ptr %p, i64 %minus_k
  call void @blocks()
  %inside = getelementptr i64, ptr %outside, i64 %i
  %element = load i64, ptr %inside
  ret i64 %element
}

; CHECK-LABEL: define i64 @field(
define i64 @field(ptr %p) {
  %field = getelementptr inbounds i8, ptr %p, i64 8
  call void @blocks()
  %value = load i64, ptr %field
  ret i64 %value
}

; CHECK-LABEL: define i64 @no_safepoint_between(
define i64 @no_safepoint_between(ptr %p, i64 %i) {
  call void @blocks()
  %address = getelementptr i64, ptr %p, i64 %i
  %element = load i64, ptr %address
  call void @blocks()
  ret i64 %element
}

; Strength reduction comes after the pass, and may make such a pointer in any loop.
; CHECK-LABEL: define void @walk(
; CHECK: call void @hd_poll_slow
; CHECK-NEXT: call void asm sideeffect "", "r"(ptr %p)
define void @walk(ptr %p) {
entry:
  br label %loop
loop:
  %cursor = phi ptr [%p, %entry], [%next, %loop]
  %more = load i1, ptr %cursor
  %next = getelementptr inbounds i8, ptr %cursor, i64 8
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: define i64 @either_object(
; CHECK: %outside.base = select i1 %c, ptr %p, ptr %q
; CHECK: call void asm sideeffect "", "r"(ptr %outside.base)
define i64 @either_object(ptr %p, ptr %q, i1 %c) {
  %before_p = getelementptr i8, ptr %p, i64 -64
  %before_q = getelementptr i8, ptr %q, i64 -64
  %outside = select i1 %c, ptr %before_p, ptr %before_q
  call void @blocks()
  %inside = getelementptr i8, ptr %outside, i64 64
  %element = load i64, ptr %inside
  ret i64 %element
}

; The nodes that a list walk has passed are not kept.
; CHECK-LABEL: define void @chase(
define void @chase(ptr %first) {
entry:
  br label %loop
loop:
  %node = phi ptr [%first, %entry], [%next, %loop]
  %link = getelementptr inbounds i8, ptr %node, i64 8
  %next = load ptr, ptr %link
  %end = icmp eq ptr %next, null
  br i1 %end, label %exit, label %loop
exit:
  ret void
}
