/* Calls to 2 MB of small functions, in a random order that favours some.  It
   needs no library, and reads no data.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#define FUNCTIONS 16384
#define FUNCTION_BYTES 132
#define CALLS 200000

#ifdef __aarch64__
#define NOPS "32"
#define EXIT "mov x0, 0; mov x8, 93; svc 0"
#else
#define NOPS "131"
#define EXIT "xor %edi, %edi; mov $60, %eax; syscall"
#endif

extern const char functions[];

__asm__(".text; .balign 4; functions: .rept 16384\n"
	".rept " NOPS "; nop; .endr; ret; .endr");

void
_start (void)
{
  unsigned long state = 1;

  for (int i = 0; i < CALLS; i++)
    {
      state = state * 6364136223846793005 + 1442695040888963407;
      unsigned long choice = (state >> 33) % FUNCTIONS >> (state >> 61);
      ((void (*) (void)) (functions + choice * FUNCTION_BYTES)) ();
    }
  __asm__ volatile(EXIT);
}
