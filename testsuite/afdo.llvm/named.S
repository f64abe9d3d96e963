// Functions with the names and branches that BOLT's profiles speak of.  They
// never run.  The comments give offsets.
// Copyright (C) 2026 The afdo-tools authors.  See the file COPYING3.

	.macro function name
	.text
	.type \name, %function
\name:
	.endm

	.macro end name
	.size \name, . - \name
	.endm

	// A test at OFFSET, an arm after it, and a return after that.
	.macro choice name, offset
	.type "\name", %function
"\name":
	.fill \offset / 4, 4, 0x91000400
	cbz x0, 1f
	add x0, x0, 1
1:	ret
	.size "\name", . - "\name"
	.endm

	.text
#ifdef SECOND
	.file "b.c"
	choice local, 8
	choice merged.lto_priv.1, 8
#else
	.file "a.c"
	choice local, 0
	choice merged.lto_priv.0, 0
	choice "with space", 0

	.globl _start, diamond, far
function _start
	bl diamond		// 0
start_again:
	blr x1			// 4
	bl local		// 8
	b start_again		// c
end _start

function diamond
	cbz x0, diamond_else	// 0
diamond_then:
	add x0, x0, 1		// 4
	b diamond_join		// 8
diamond_else:
	sub x0, x0, 1		// c
diamond_join:
	ret			// 10
end diamond

// BOLT takes a branch and the jump after it for the two ends of one block.
function far
	cbz x0, far_near	// 0
far_jump:
	b far_end		// 4
far_near:
	add x0, x0, 1		// 8
far_end:
	ret			// c
end far
#endif
