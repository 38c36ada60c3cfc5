; Optimised code takes over running loops, with every kind of state that they can have.
; RUN: heddle-ir run-quick %s | FileCheck %s --check-prefixes=CHECK,SAME
; RUN: heddle-ir run-eager %s | FileCheck %s --check-prefixes=CHECK,MOVED
; RUN: heddle-ir build %s %t && %t | FileCheck %s --check-prefixes=CHECK,SAME

@number = private constant [8 x i8] c"%s %ld\0A\00"
@nested.name = private constant [7 x i8] c"nested\00"
@escaped.name = private constant [8 x i8] c"escaped\00"
@caught.name = private constant [7 x i8] c"caught\00"
@moved.name = private constant [6 x i8] c"moved\00"
@address.name = private constant [13 x i8] c"same address\00"
@escaped.address = internal global ptr null
@_ZTIl = external constant ptr

declare i32 @printf(ptr, ...)
declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()

; Arguments, phis and other values are live at the heads of both loops.
define internal i64 @nested(i64 %n, double %scale) noinline {
entry:
  %offset = mul i64 %n, 3
  br label %outer
outer:
  %i = phi i64 [0, %entry], [%i.next, %next]
  %total = phi i64 [%offset, %entry], [%sum.next, %next]
  %square = mul i64 %i, %i
  br label %inner
inner:
  %j = phi i64 [0, %outer], [%j.next, %inner]
  %sum = phi i64 [%total, %outer], [%sum.next, %inner]
  %term = add i64 %square, %j
  %sum.next = add i64 %sum, %term
  %j.next = add i64 %j, 1
  %j.more = icmp ult i64 %j.next, %n
  br i1 %j.more, label %inner, label %next
next:
  %i.next = add i64 %i, 1
  %i.more = icmp ult i64 %i.next, %n
  br i1 %i.more, label %outer, label %exit
exit:
  %factor = fptosi double %scale to i64
  %result = mul i64 %sum.next, %factor
  ret i64 %result
}

define internal void @bump_escaped() noinline {
  %address = load ptr, ptr @escaped.address
  %old = load i64, ptr %address
  %new = add i64 %old, 1
  store i64 %new, ptr %address
  ret void
}

; A variable whose address is known elsewhere stays where it is.
define internal i64 @escaped() noinline {
entry:
  %count = alloca i64
  store i64 0, ptr %count
  store ptr %count, ptr @escaped.address
  br label %loop
loop:
  call void @bump_escaped()
  %now = load i64, ptr %count
  %more = icmp ult i64 %now, 500
  br i1 %more, label %loop, label %exit
exit:
  ret i64 %now
}

define internal void @throw_at_300(i64 %i) noinline {
  %due = icmp eq i64 %i, 300
  br i1 %due, label %throw, label %return
throw:
  %exception = call ptr @__cxa_allocate_exception(i64 8)
  call void @__cxa_throw(ptr %exception, ptr @_ZTIl, ptr null)
  unreachable
return:
  ret void
}

; The continuation has the function's landing pads.
define internal i64 @caught() noinline personality ptr @__gxx_personality_v0 {
entry:
  %i = alloca i64
  store i64 0, ptr %i
  br label %loop
loop:
  %old = load i64, ptr %i
  %new = add i64 %old, 1
  store i64 %new, ptr %i
  invoke void @throw_at_300(i64 %new) to label %loop unwind label %pad
pad:
  %landing = landingpad { ptr, i32 } catch ptr @_ZTIl
  %exception = extractvalue { ptr, i32 } %landing, 0
  call ptr @__cxa_begin_catch(ptr %exception)
  call void @__cxa_end_catch()
  %last = load i64, ptr %i
  ret i64 %last
}

define internal ptr @call_site() noinline {
  %address = call ptr @llvm.returnaddress(i32 0)
  ret ptr %address
}

; Whether one call in a loop came from two places in the machine code.
define internal i64 @moved() noinline {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %sites = phi i64 [0, %entry], [%sites.next, %loop]
  %previous = phi ptr [null, %entry], [%site, %loop]
  %site = call ptr @call_site() nomerge noduplicate
  %differs = icmp ne ptr %site, %previous
  %one = zext i1 %differs to i64
  %sites.next = add i64 %sites, %one
  store volatile i64 %i, ptr @escaped.address
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 1000
  br i1 %more, label %loop, label %exit
exit:
  %moves = sub i64 %sites.next, 1
  ret i64 %moves
}

define internal ptr @own_address() noinline {
  ret ptr @own_address
}

; A function's address does not change when it is optimised.
define internal i64 @same_address() noinline {
entry:
  %first = call ptr @own_address()
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %address = call ptr %first()
  %next = add i64 %i, 1
  %same = icmp eq ptr %address, %first
  %more = icmp ult i64 %next, 100
  %again = and i1 %same, %more
  br i1 %again, label %loop, label %exit
exit:
  ret i64 %next
}

define i32 @main(i32 %argc, ptr %argv) {
; CHECK: nested 66660600
  %nested = call i64 @nested(i64 100, double 2.0)
  call i32 (ptr, ...) @printf(ptr @number, ptr @nested.name, i64 %nested)
; CHECK-NEXT: escaped 500
  %escaped = call i64 @escaped()
  call i32 (ptr, ...) @printf(ptr @number, ptr @escaped.name, i64 %escaped)
; CHECK-NEXT: caught 300
  %caught = call i64 @caught()
  call i32 (ptr, ...) @printf(ptr @number, ptr @caught.name, i64 %caught)
; SAME-NEXT: moved 0
; MOVED-NEXT: moved 1
  %moved = call i64 @moved()
  call i32 (ptr, ...) @printf(ptr @number, ptr @moved.name, i64 %moved)
; CHECK-NEXT: same address 100
  %same = call i64 @same_address()
  call i32 (ptr, ...) @printf(ptr @number, ptr @address.name, i64 %same)
  ret i32 0
}
