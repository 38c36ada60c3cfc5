// The context switch for AArch64 (AAPCS64). assembly_backend.h has the frame's layout.
// The floating-point control register is not switched; the scheduler does that for threads that ask.

#define SAVE(a, b, at) stp a, b, [sp, at]; .cfi_rel_offset a, at; .cfi_rel_offset b, at + 8
#define LOAD(a, b, at) ldp a, b, [sp, at]; .cfi_restore a; .cfi_restore b

        .text

// x0: where to save the stack pointer. x1: the one to load. x2: the message, returned in x0.
// Both stacks hold the same frame, so the unwind rules are right on either side of the exchange.
        .globl heddle_context_swap
        .hidden heddle_context_swap
        .type heddle_context_swap, %function
        .p2align 4
heddle_context_swap:
        .cfi_startproc
        sub sp, sp, 160
        .cfi_adjust_cfa_offset 160
        SAVE(d8, d9, 0)
        SAVE(d10, d11, 16)
        SAVE(d12, d13, 32)
        SAVE(d14, d15, 48)
        SAVE(x19, x20, 64)
        SAVE(x21, x22, 80)
        SAVE(x23, x24, 96)
        SAVE(x25, x26, 112)
        SAVE(x27, x28, 128)
        SAVE(x29, x30, 144)
        mov x3, sp
        str x3, [x0]
        mov sp, x1
        LOAD(d8, d9, 0)
        LOAD(d10, d11, 16)
        LOAD(d12, d13, 32)
        LOAD(d14, d15, 48)
        LOAD(x19, x20, 64)
        LOAD(x21, x22, 80)
        LOAD(x23, x24, 96)
        LOAD(x25, x26, 112)
        LOAD(x27, x28, 128)
        LOAD(x29, x30, 144)
        add sp, sp, 160
        .cfi_adjust_cfa_offset -160
        mov x0, x2
        ret
        .cfi_endproc
        .size heddle_context_swap, . - heddle_context_swap

// The outermost frame of every green stack. x19: the entry function. x0: the first message.
        .globl heddle_context_start
        .hidden heddle_context_start
        .type heddle_context_start, %function
        .p2align 4
heddle_context_start:
        .cfi_startproc
        .cfi_undefined x30
        blr x19
        brk 0
        .cfi_endproc
        .size heddle_context_start, . - heddle_context_start

        .section .note.GNU-stack, "", %progbits
