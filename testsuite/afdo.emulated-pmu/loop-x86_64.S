/* A loop whose counts can be worked out by hand.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

	.globl	_start
_start:	mov	$1000, %ebx
again:	call	leaf
	test	$1, %bl
test:	jz	even
odd:	mov	(%rsp), %rax
even:	dec	%ebx
back:	{disp32} jnz again
	xor	%edi, %edi
	mov	$60, %eax
	syscall

	/* QEMU starts a string instruction again for each element, and lists
	   an instruction that crosses a page in two blocks.  */
	.balign	4096
	.skip	4096 - 16
leaf:	lea	-64(%rsp), %rdi
	mov	$9, %ecx
string:	rep stosb
	nop
across:	mov	$0x12345678, %edx
leave:	rep ret

	.section .note.GNU-stack, ""
