; A frame that could jump the stack's reserve is made only after a check.
; RUN: %opt -passes=heddle-safepoints %s | FileCheck %s --implicit-check-not='call void @hd_stack_check'

declare void @use(ptr, ptr) nocallback

; CHECK-LABEL: define void @small(
define void @small() {
  %buffer = alloca [1024 x i8]
  call void @use(ptr %buffer, ptr null)
  ret void
}

; CHECK-LABEL: define void @large(
; CHECK-NEXT: %word = alloca i64
; CHECK: call i64 @llvm.usub.sat.i64(i64 %{{.*}}, i64 1000008)
; CHECK: call void @hd_stack_check(ptr null, i64 1000008)
; CHECK: %buffer = alloca [1000000 x i8]
define void @large() {
  %buffer = alloca [1000000 x i8]
  %word = alloca i64
  call void @use(ptr %buffer, ptr %word)
  ret void
}

; CHECK-LABEL: define void @several(
; CHECK: call void @hd_stack_check(ptr null, i64 11001)
; CHECK: %frame = alloca [11008 x i8], align 8
; CHECK-NOT: alloca
; CHECK-DAG: [[FIRST:%.*]] = getelementptr inbounds i8, ptr %frame, i64 0
; CHECK-DAG: [[SECOND:%.*]] = getelementptr inbounds i8, ptr %frame, i64 6008
; CHECK: call void @use(ptr [[FIRST]], ptr [[SECOND]])
define void @several() {
  %bytes = alloca [6001 x i8]
  %words = alloca [625 x i64], align 8
  call void @use(ptr %bytes, ptr %words)
  ret void
}

; CHECK-LABEL: define void @variable(
; CHECK: [[BYTES:%.*]] = mul i64 %n, 8
; CHECK: call void @hd_stack_check(ptr @handler, i64 [[BYTES]])
; CHECK: %buffer = alloca i64, i64 %n
define void @variable(i64 %n) "heddle-interrupt-handler"="handler" {
  %buffer = alloca i64, i64 %n
  call void @use(ptr %buffer, ptr null)
  ret void
}
