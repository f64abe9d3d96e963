/* A loop whose counts can be worked out by hand.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

	.globl	_start
_start:	mov	x19, #1000
again:	bl	leaf
test:	tbz	x19, #0, even
odd:	ldr	x0, [sp]
even:	subs	x19, x19, #1
back:	b.ne	again
	mov	x0, #0
	mov	x8, #93
	svc	#0

leaf:	udiv	x0, x19, x19
leave:	ret
