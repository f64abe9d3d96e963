// Functions whose right counts can be worked out by hand.  They never run.
// Copyright (C) 2026 The afdo-tools authors.  See the file COPYING3.

	.macro function name
	.text
	.type \name, %function
\name:
	.endm

	.macro end name
	.size \name, . - \name
	.endm

	.globl _start
function _start
start_call:
	bl diamond
start_next:
	b _start
end _start

function diamond
diamond_test:
	cbz x0, diamond_else
diamond_then:
	add x0, x0, 1
diamond_skip:
	b diamond_join
	nop
diamond_else:
	sub x0, x0, 1
diamond_join:
	add x0, x0, 2
diamond_return:
	ret
end diamond

function loop
	mov x1, 0
loop_body:
	add x1, x1, 1
loop_test:
	cbnz x0, loop_body
loop_return:
	ret
end loop

function die
	brk 1
end die

// Nothing but the callee shows that checked_after does not follow the call.
function checked
	cbz x0, checked_after
checked_failure:
	bl die
checked_after:
	add x0, x0, 1
checked_return:
	ret
end checked

// The way to the return has more branches than the way to the failure.
function wary
	cbnz x0, wary_failure
	cbnz x1, wary_return
	cbnz x2, wary_return
	cbnz x3, wary_return
	b 1f
1:	b wary_return
wary_return:
	ret
wary_failure:
	bl die
end wary

function split
	cbz x0, split.cold
split_join:
	ret
end split

function tail
	cbz x0, loop
tail_jump:
	br x1
end tail

function thrower
thrower_call:
	blr x1
thrower_after:
	add x0, x0, 1
thrower_return:
	ret
thrower_pad:
	add x0, x0, 2
thrower_pad_return:
	ret
end thrower

function split.cold
	add x0, x0, 1
cold_jump:
	b split_join
end split.cold

// Only the table shows that choose_b starts a block.
function choose
	adrp x1, choose_table
	add x1, x1, :lo12:choose_table
	ldrb w1, [x1, w0, uxtw]
	adr x2, choose_a
	add x1, x2, w1, sxtb 2
choose_jump:
	br x1
choose_a:
	add x0, x0, 1
choose_b:
	add x0, x0, 2
choose_return:
	ret
end choose

	.section .rodata
choose_table:
	.byte 0, (choose_b - choose_a) / 4, 0x7f

// The label is made far from the jump, and only the check ends the table.
function guarded
	adr x3, guarded_a
	.rept 20
	add x4, x4, 1
	.endr
	cmp w0, 1
	b.ls guarded_load
	ret
guarded_load:
	adr x1, guarded_table
	ldrb w1, [x1, w0, uxtw]
	add x1, x3, w1, sxtb 2
guarded_jump:
	br x1
guarded_a:
	add x0, x0, 1
guarded_b:
	add x0, x0, 2
guarded_return:
	ret
end guarded

	.section .rodata
guarded_table:
	.byte 0, (guarded_b - guarded_a) / 4, (guarded_return - guarded_a) / 4
