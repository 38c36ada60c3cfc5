; Only functions that may recurse poll on entry, and only on the paths that do.
; RUN: %opt -passes=heddle-safepoints %s | FileCheck %s --implicit-check-not='call void @hd_poll_slow'

declare void @unknown()
declare void @leaf() nocallback
declare i64 @strlen(ptr)
declare ptr @hd_alloc(ptr, i64)

; CHECK-LABEL: define void @count_down(
; CHECK: deeper:
; CHECK: call void @hd_poll_slow
; CHECK: call void @count_down
define void @count_down(i64 %n) {
entry:
  %done = icmp eq i64 %n, 0
  br i1 %done, label %base, label %deeper
deeper:
  %m = sub i64 %n, 1
  call void @count_down(i64 %m)
  call void @count_down(i64 %m)
  ret void
base:
  ret void
}

; CHECK-LABEL: define internal void @ping(
; CHECK: call void @hd_poll_slow
define internal void @ping() {
  musttail call void @pong()
  ret void
}

; CHECK-LABEL: define internal void @pong(
; CHECK: call void @hd_poll_slow
define internal void @pong() {
  musttail call void @ping()
  ret void
}

; CHECK-LABEL: define void @above_the_cycle(
define void @above_the_cycle() {
  call void @ping()
  ret void
}

; CHECK-LABEL: define void @may_be_called_back(
; CHECK: call void @hd_poll_slow
define void @may_be_called_back() {
  call void @unknown()
  ret void
}

; CHECK-LABEL: define void @indirect(
; CHECK: call void @hd_poll_slow
define void @indirect(ptr %function) {
  call void %function()
  ret void
}

; CHECK-LABEL: define void @calls_leaves(
define void @calls_leaves(ptr %text) {
  call void @leaf()
  call i64 @strlen(ptr %text)
  ret void
}

; A poll before this call would come between the allocation and its initialising store.
; CHECK-LABEL: define ptr @initialises(
; CHECK: call void @hd_poll_slow
; CHECK: call {{.*}}@hd_alloc
define ptr @initialises(ptr %type, ptr %value) {
  %object = call ptr @hd_alloc(ptr %type, i64 16)
  call void @unknown()
  store ptr %value, ptr %object
  ret ptr %object
}
