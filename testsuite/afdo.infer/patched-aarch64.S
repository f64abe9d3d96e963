/* Sites that Linux patches on AArch64, as the file has them or, with LIVE, as
   they ran.  The labels that begin with "at_" are checked.
   Copyright (C) 2026 The afdo-tools authors.  See the file COPYING3.  */

	.macro	site file, live
661:
#ifdef LIVE
	\live
#else
	\file
#endif
	.endm

	.macro	key target
	.pushsection __jump_table, "a"
	.long	661b - ., \target - .
	.quad	0
	.popsection
	.endm

	/* With a LENGTH of 0, a callback makes the replacement.  */
	.macro	alternative replacement, length=4
	.subsection 1
663:	\replacement
	.previous
	.pushsection .altinstructions, "a"
	.long	661b - ., 663b - .
	.short	0
	.byte	4, \length
	.popsection
	.endm

	/* Each function takes its arm "_odd" for one value in four.  */
	.macro	begin name
	.text
	.type	\name, %function
\name:
at_\name:
	mov	x20, x30
	.pushsection .text.calls, "ax"
	bl	\name
	.popsection
	.endm

	.macro	finish name
at_\name\()_after:
	tst	x19, 3
	b.ne	1f
at_\name\()_odd:
	.rept	4
	add	x1, x1, 1
	.endr
1:	ret	x20
	.size	\name, . - \name
	.endm

	.macro	key_arm name
at_\name\()_off:
	add	x1, x1, 1
	b	at_\name\()_after
at_\name\()_on:
	.rept	4
	add	x1, x1, 1
	.endr
	.endm

	.section .text.calls, "ax"
	.globl	_start
	.type	_start, %function
_start:	mov	x19, 20000
round:

	begin	key_off
	site	"b at_key_off_on", nop
	key	at_key_off_on
	key_arm	key_off
	finish	key_off

	begin	key_on
	site	nop, "b at_key_on_on"
	key	at_key_on_on
	key_arm	key_on
	finish	key_on

	begin	likely
	site	"b at_likely_on", nop
	alternative nop, 0
	key_arm	likely
	finish	likely

	begin	unlikely
	site	nop, "b at_unlikely_on"
	alternative "b at_unlikely_on"
	key_arm	unlikely
	finish	unlikely

	begin	traced
	site	nop, "mov x9, x30"
	site	nop, "bl leaf"
	finish	traced

	begin	untraced
	site	"bl _mcount", nop
	finish	untraced

	begin	inlined
	site	"bl leaf", "add x1, x1, 1"
	alternative "add x1, x1, 1"
	finish	inlined

	/* No patch, but what a linker makes of a load that an erratum affects.  */
	begin	erratum
	b	__erratum_835769_veneer_0
	finish	erratum

	.type	__erratum_835769_veneer_0, %function
__erratum_835769_veneer_0:
	add	x1, x1, 1
	b	at_erratum_after
	.size	__erratum_835769_veneer_0, 8

	.irp	name, leaf, _mcount
	.type	\name, %function
\name:	ret
	.size	\name, 4
	.endr

	.section .text.calls, "ax"
	subs	x19, x19, 1
	b.ne	round
	mov	x8, 93
	mov	x0, 0
	svc	0
	.size	_start, . - _start
