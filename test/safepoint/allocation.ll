; The fast paths of hd_alloc, hd_store and hd_local.
; RUN: %opt -passes=heddle-safepoints %s | FileCheck %s --implicit-check-not='call void @hd_store'
; RUN: %opt -passes=heddle-safepoints-early %s | FileCheck %s --check-prefix=EARLY

@type = global [80 x i8] zeroinitializer
declare ptr @hd_alloc(ptr, i64)
declare void @hd_store(ptr, ptr, ptr)
declare ptr @hd_local()
declare void @blocks() nocallback
declare i32 @__gxx_personality_v0(...)

; EARLY-NOT: asm
; EARLY: declare align 16 ptr @hd_alloc(

; CHECK-LABEL: define ptr @constant_size(
; CHECK-NOT: icmp uge
; CHECK: add nuw i64 %{{.*}}, 1
; CHECK: icmp eq ptr %next, %limit
; CHECK: getelementptr i8, ptr %next, i64 32
; CHECK: alloc.slow:
; CHECK-NEXT: [[SLOW:%.*]] = call ptr @hd_alloc(ptr @type, i64 24)
; CHECK: %object = phi ptr [ %next, %alloc.fast ], [ [[SLOW]], %alloc.slow ]
define ptr @constant_size() {
  %object = call ptr @hd_alloc(ptr @type, i64 24)
  ret ptr %object
}

; CHECK-LABEL: define ptr @variable_size(
; CHECK-NEXT: [[LAST:%.*]] = sub i64 %size, 1
; CHECK-NEXT: icmp uge i64 [[LAST]], 512
; CHECK: invoke ptr @hd_alloc(ptr @type, i64 %size)
; CHECK-NEXT: to label %alloc.done unwind label %pad
define ptr @variable_size(i64 %size) personality ptr @__gxx_personality_v0 {
  %object = invoke ptr @hd_alloc(ptr @type, i64 %size) to label %exit unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } catch ptr null
  br label %exit
exit:
  %result = phi ptr [%object, %0], [null, %pad]
  ret ptr %result
}

; CHECK-LABEL: define void @never_inline(
; CHECK-NEXT: call ptr @hd_alloc(ptr @type, i64 513)
; CHECK-NEXT: call ptr @hd_alloc(ptr @type, i64 0)
define void @never_inline() {
  call ptr @hd_alloc(ptr @type, i64 513)
  call ptr @hd_alloc(ptr @type, i64 0)
  ret void
}

; CHECK-LABEL: define void @barrier(
; CHECK-NEXT: store atomic ptr %value, ptr %object release
; CHECK: %card = lshr i64 %{{.*}}, 9
; CHECK: icmp ne i64 %logged, %card
; CHECK: call void @hd_store_slow(ptr %object, ptr %object)
define void @barrier(ptr %object, ptr %value) {
  call void @hd_store(ptr %object, ptr %object, ptr %value)
  ret void
}

; CHECK-LABEL: define void @no_pointers(
; CHECK-COUNT-4: store atomic ptr
define void @no_pointers(ptr %object, ptr %value, i64 %number) "heddle-non-pointer-bits"="7" {
  %local = alloca ptr
  %tagged = or i64 %number, 1
  %integer = inttoptr i64 %tagged to ptr
  call void @hd_store(ptr %object, ptr %object, ptr null)
  call void @hd_store(ptr %object, ptr %object, ptr @type)
  call void @hd_store(ptr %object, ptr %object, ptr %integer)
  call void @hd_store(ptr null, ptr %local, ptr %value)
  ret void
}

; CHECK-LABEL: define void @unknown_tag(
; CHECK: and i64 %{{.*}}, 7
; CHECK: call void @hd_store_slow
define void @unknown_tag(ptr %object, ptr %value) "heddle-non-pointer-bits"="7" {
  call void @hd_store(ptr %object, ptr %object, ptr %value)
  ret void
}

; Only the first store comes before a safepoint, which may make the object old.
; CHECK-LABEL: define void @initialising(
; CHECK: store atomic ptr %value, ptr %field release
; CHECK: call void @blocks()
; CHECK: call void @hd_store_slow
define void @initialising(ptr %value, i1 %wait) {
  %object = call ptr @hd_alloc(ptr @type, i64 16)
  %field = getelementptr inbounds i8, ptr %object, i64 8
  call void @hd_store(ptr %object, ptr %field, ptr %value)
  br i1 %wait, label %waiting, label %again
waiting:
  call void @blocks()
  br label %again
again:
  call void @hd_store(ptr %object, ptr %field, ptr %value)
  ret void
}

; The pass's own poll is such a safepoint.
; CHECK-LABEL: define void @after_a_poll(
; CHECK: call void @hd_poll_slow
; CHECK: call void @hd_store_slow
define void @after_a_poll(ptr %value) {
  %object = call ptr @hd_alloc(ptr @type, i64 16)
  br label %loop
loop:
  call void @hd_store(ptr %object, ptr %object, ptr %value)
  br label %loop
}

; CHECK-LABEL: define ptr @local(
; CHECK-NEXT: [[THREAD:%.*]] = call ptr asm sideeffect
; CHECK-NEXT: load ptr, ptr [[THREAD]]
define ptr @local() {
  %local = call ptr @hd_local()
  ret ptr %local
}
