/* Sites that Linux patches on x86-64, as the file has them or, with LIVE, as
   they ran.  The labels that begin with "at_" are checked.
   Copyright (C) 2026 The afdo-tools authors.  See the file COPYING3.  */

	.macro	nop3
	.byte	0x0f, 0x1f, 0
	.endm

	.macro	nop5
	.byte	0x0f, 0x1f, 0x44, 0, 0
	.endm

	.macro	site file, live
661:
#ifdef LIVE
	\live
#else
	\file
#endif
662:
	.endm

	.macro	key target
	.pushsection __jump_table, "a"
	.long	661b - ., \target - .
	.quad	0
	.popsection
	.endm

	/* The form of Linux 6.3 and later, or with OLD that of 5.13.  */
	.macro	alternative replacement
	.pushsection .altinstr_replacement, "ax"
663:	\replacement
664:	.popsection
	.pushsection .altinstructions, "a"
	.long	661b - ., 663b - .
#ifdef OLD
	.short	0
#else
	.long	0
#endif
	.byte	662b - 661b, 664b - 663b
	.popsection
	.endm

	.macro	paravirt
	.pushsection .parainstructions, "a"
	.quad	661b
	.byte	0, 662b - 661b
	.balign	8
	.popsection
	.endm

	/* Each function takes its arm "_odd" for one value in four.  */
	.macro	begin name
	.text
	.balign	16
	.type	\name, @function
\name:
at_\name:
	.pushsection .text.calls, "ax"
	call	\name
	.popsection
	.endm

	.macro	finish name
at_\name\()_after:
	test	$3, %ebx
	jnz	1f
at_\name\()_odd:
	.rept	4
	inc	%ecx
	.endr
1:	site	"{disp32} jmp __x86_return_thunk", "ret; .fill 4, 1, 0xcc"
	.size	\name, . - \name
	.endm

	.macro	key_arm name
	jmp	at_\name\()_after
at_\name\()_on:
	.rept	4
	inc	%ecx
	.endr
	.endm

	.macro	stub name, code:vararg
	.section .text.stubs, "ax"
	.globl	\name
	.type	\name, @function
\name:	\code
	.size	\name, . - \name
	.endm

	.section .text.calls, "ax"
	.globl	_start
	.type	_start, @function
_start:	mov	$20000, %ebx
round:

	begin	key_off
	site	"{disp32} jmp at_key_off_on", nop5
	key	at_key_off_on
at_key_off_off:
	key_arm	key_off
	finish	key_off

	begin	key_on
	site	"xchg %ax, %ax", "jmp at_key_on_on"
	key	at_key_on_on
at_key_on_off:
	key_arm	key_on
	finish	key_on

	/* As static_cpu_has does it.  */
	begin	feature
	site	"jmp test_feature", nop5
	alternative "jmp at_feature_on"
	alternative ""
at_feature_off:
	key_arm	feature
	finish	feature

	begin	no_feature
	site	"jmp test_feature", "jmp at_no_feature_on; nop3"
	alternative "jmp at_no_feature_on"
	alternative ""
at_no_feature_off:
	key_arm	no_feature
	finish	no_feature

	begin	untraced
	site	"call __fentry__", nop5
	finish	untraced

	begin	traced
	site	"call __fentry__", "call tracer"
	finish	traced

	begin	patchable
	site	".fill 5, 1, 0x90", "call tracer"
	finish	patchable

	begin	static_calls
	site	"call __SCT__null", nop5
	site	"call __SCT__leaf", "call leaf"
	finish	static_calls

	begin	inlined
	site	"call leaf", "inc %ecx; nop3"
	alternative "inc %ecx"
	site	"call *pointer(%rip)", "pushf; pop %rax; nop; nop3"
	paravirt
	finish	inlined

	begin	outlined
	site	"mov %edx, %ecx; mov %edx, %ecx; nop; nop", "call leaf; nop"
	alternative "call leaf"
	site	"call *pointer(%rip)", "call leaf; nop"
	paravirt
	finish	outlined

	begin	retpoline
	lea	leaf(%rip), %rax
	site	"call __x86_indirect_thunk_rax", "call *%rax; nop3"
	lea	leaf(%rip), %rax
from_fenced:
	site	"call __x86_indirect_thunk_rax", "lfence; call *%rax"
	test	$1, %ebx
from_tail:
	site	"jz __x86_indirect_thunk_rax", "jnz 662f; jmp *%rax; int3; int3"
	finish	retpoline

	/* A call may begin in the padding, to count how deep the calls are.  */
	begin	deep
	site	"call padded", "call padded - 2"
	finish	deep

	stub	__pfx_padded, .fill 16, 1, 0x90
	.type	padded, @function
padded:
at_padded:
	inc	%ecx
	finish	padded

	stub	leaf, ret
	stub	tracer, ret
	stub	test_feature, ud2
	stub	__fentry__, ret
	stub	__SCT__null, ret
	stub	__SCT__leaf, jmp leaf
	stub	__x86_return_thunk, ret
	stub	__x86_indirect_thunk_rax, jmp *%rax

	.section .text.calls, "ax"
	dec	%ebx
	jnz	round
	mov	$60, %eax
	xor	%edi, %edi
	syscall
	.size	_start, . - _start

	.data
pointer:
	.quad	leaf
