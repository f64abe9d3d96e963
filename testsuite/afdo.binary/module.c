/* A stand-in for a kernel module, with code in several sections.  Tests name
   the lines of this file.  */
/* clang-format off */
extern void panic (void) __attribute__ ((noreturn));
volatile int sink;

int __attribute__ ((section (".init.text")))
set_up (void)
{
  return sink;
}

int __attribute__ ((section (".text.aligned"), aligned (256), noipa))
aligned (int n)
{
  sink = n;
  return sink + 1;
}

int
ordinary (int n)
{
  if (n < 0)
    panic ();
  return aligned (n) + 2;
}

int (*const operation) (int) = aligned;
