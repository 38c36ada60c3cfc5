; Names stay names, and a failed build leaves nothing changed.
; RUN: mkdir %t && cd %t
; RUN: heddle-ir build %s '-o my program' && './-o my program'
; RUN: llvm-readelf --dynamic './-o my program' | FileCheck %s --check-prefix=NEEDED --implicit-check-not=LLVM
; NEEDED: libgcc_s

; RUN: sed 's/@getpid/@no_such_function/' %s > broken.ll && echo precious > kept
; RUN: not heddle-ir build broken.ll kept 2>&1 | FileCheck %s --check-prefix=UNDEFINED
; UNDEFINED: cc could not link the program
; UNDEFINED: no_such_function
; RUN: [[ $(cat kept) == precious && $(ls -A | wc -l) == 3 ]]

; RUN: not heddle-ir build %s missing/program 2>&1 | FileCheck %s --check-prefix=MISSING
; MISSING: cannot write missing/program: No such file or directory
; RUN: not heddle-ir build %s . 2>&1 | FileCheck %s --check-prefix=DIRECTORY
; DIRECTORY: cannot write .: it is not a regular file

declare i32 @getpid()

define i32 @main(i32 %argc, ptr %argv) {
  call i32 @getpid()
  ret i32 0
}
