; A return address gives the same frames in every tier, inlined ones included.
; RUN: heddle-ir run-quick %s | FileCheck %s
; RUN: heddle-ir run-eager %s | FileCheck %s
; RUN: heddle-ir build %s %t && %t | FileCheck %s

; CHECK: {{^}}lib.rb:4:block in each
; CHECK-NEXT: {{^}}app.rb:12:<main>
; CHECK-NEXT: {{^}}app.rb:20:<main>
; CHECK-NEXT: {{^}}app.rb:22:<main>
; CHECK-NOT: .rb

%Frame = type { ptr, ptr, i32 }
@format = private constant [10 x i8] c"%s:%d:%s\0A\00"
declare i32 @printf(ptr, ...)
; rb::source_frames_at
declare i64 @_ZN2rb16source_frames_atEPKvPNS_11SourceFrameEm(ptr, ptr, i64)

define internal void @print_caller() noinline "heddle-cold" {
entry:
  %frames = alloca [4 x %Frame]
  %address = call ptr @llvm.returnaddress(i32 0)
  %count = call i64 @_ZN2rb16source_frames_atEPKvPNS_11SourceFrameEm(ptr %address, ptr %frames, i64 4)
  br label %head
head:
  %i = phi i64 [0, %entry], [%next, %body]
  %more = icmp ult i64 %i, %count
  br i1 %more, label %body, label %exit
body:
  %slot = getelementptr %Frame, ptr %frames, i64 %i
  %frame = load %Frame, ptr %slot
  %file = extractvalue %Frame %frame, 0
  %label = extractvalue %Frame %frame, 1
  %line = extractvalue %Frame %frame, 2
  call i32 (ptr, ...) @printf(ptr @format, ptr %file, i32 %line, ptr %label)
  %next = add i64 %i, 1
  br label %head
exit:
  ret void
}

; The two calls in the loop differ only in their lines, and the last one has none.
define i32 @main(i32 %argc, ptr %argv) !dbg !4 {
entry:
  call void @print_caller(), !dbg !DILocation(line: 4, scope: !5, inlinedAt: !DILocation(line: 12, scope: !4))
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %latch]
  switch i32 %i, label %latch [i32 100, label %first
                               i32 200, label %second]
first:
  call void @print_caller(), !dbg !DILocation(line: 20, scope: !4)
  br label %latch
second:
  call void @print_caller(), !dbg !DILocation(line: 22, scope: !4)
  br label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 300
  br i1 %more, label %loop, label %exit
exit:
  call void @print_caller(), !dbg !DILocation(line: 0, scope: !4)
  ret i32 0
}

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: LineTablesOnly)
!2 = !DIFile(filename: "app.rb", directory: "")
!3 = !DISubroutineType(types: !{})
!4 = distinct !DISubprogram(name: "<main>", file: !2, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!5 = distinct !DISubprogram(name: "block in each", file: !6, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!6 = !DIFile(filename: "lib.rb", directory: "")
