// The context switch for x86-64 (System V). assembly_backend.h has the frame's layout.
// Floating-point control words are not switched; the scheduler does that for threads that ask.

#define SAVE(reg) pushq reg; .cfi_adjust_cfa_offset 8; .cfi_rel_offset reg, 0
#define LOAD(reg) popq reg; .cfi_adjust_cfa_offset -8; .cfi_restore reg

        .text

// rdi: where to save the stack pointer. rsi: the one to load. rdx: the message, left in place.
// Both stacks hold the same frame, so the unwind rules are right on either side of the exchange.
        .globl heddle_context_swap
        .hidden heddle_context_swap
        .type heddle_context_swap, @function
        .p2align 6
heddle_context_swap:
        .cfi_startproc
        SAVE(%rbp)
        SAVE(%rbx)
        SAVE(%r12)
        SAVE(%r13)
        SAVE(%r14)
        SAVE(%r15)
        movq %rsp, (%rdi)
        movq %rsi, %rsp
        LOAD(%r15)
        LOAD(%r14)
        LOAD(%r13)
        LOAD(%r12)
        LOAD(%rbx)
        LOAD(%rbp)
        popq %rax
        .cfi_adjust_cfa_offset -8
        .cfi_register %rip, %rax
        jmp *%rax
        .cfi_endproc
        .size heddle_context_swap, . - heddle_context_swap

// The outermost frame of every green stack. rbx: the entry function. rdx: the first message.
        .globl heddle_context_start
        .hidden heddle_context_start
        .type heddle_context_start, @function
        .p2align 4
heddle_context_start:
        .cfi_startproc
        .cfi_undefined %rip
        movq %rdx, %rdi
        // The entry never returns, so a `call` would only leave a stale prediction behind.
        leaq 1f(%rip), %rax
        pushq %rax
        jmp *%rbx
1:      ud2
        .cfi_endproc
        .size heddle_context_start, . - heddle_context_start

        .section .note.GNU-stack, "", @progbits
