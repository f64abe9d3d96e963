/* A function for each kind of symbol that GCC makes only of C++.  */

/* clang-format off */

#include "../afdo.lower/hit.h"

#include <coroutine>

#define APART __attribute__ ((noipa))

extern "C" APART void
unit_of_count ()
{
  for (int i = 0; i < rounds; i++)
    hit (0);
}

struct generator
{
  struct promise_type
  {
    generator
    get_return_object ()
    {
      return { std::coroutine_handle<promise_type>::from_promise (*this) };
    }
    std::suspend_always initial_suspend () { return {}; }
    std::suspend_always final_suspend () noexcept { return {}; }
    void return_void () {}
    void unhandled_exception () {}
  };
  std::coroutine_handle<> handle;
};

APART generator
coroutine (int n)
{
  for (int i = 0; i < n; i++)
    {
      if (i % 4 == 0)
	hit (1);
      co_await std::suspend_always ();
    }
}

APART void
resume (generator g)
{
  while (!g.handle.done ())
    g.handle.resume ();
  g.handle.destroy ();
}

APART void
lambdas (int n)
{
  auto first = [n] () APART {
    for (int i = 0; i < n; i++)
      if (i % 8 == 0)
	hit (2);
  };
  auto second = [n] (auto step) APART {
    for (int i = 0; i < n; i += step)
      if (i % 2 == 0)
	hit (3);
  };
  first ();
  second (1);
}

#ifdef __x86_64__
__attribute__ ((target ("default"))) void
versions (int n)
{
  for (int i = 0; i < n; i++)
    hit (99);
}

__attribute__ ((target ("sse4.2")))
#endif
void
versions (int n)
{
  for (int i = 0; i < n; i++)
    if (i % 4 == 0)
      hit (4);
}

#ifdef __x86_64__
__attribute__ ((target_clones ("sse4.2", "default")))
#endif
static void
cloned (int n)
{
  for (int i = 0; i < n; i++)
    if (i % 3 == 0)
      hit (5);
}

struct object
{
  APART object (int n);
  void labelled (int n) asm ("member_v2");
};

object::object (int n)
{
  for (int i = 0; i < n; i++)
    if (i % 5 == 0)
      hit (6);
}

APART void
object::labelled (int n)
{
  for (int i = 0; i < n; i++)
    if (i % 6 == 0)
      hit (7);
}

object global (rounds);

/* Its loop ends up in the function that constructs the unit's statics.  */
int initialized = [] {
  for (int i = 0; i < rounds; i++)
    if (i % 3 == 0)
      hit (8);
  return 0;
}();

/* The names differ only where those of constructors would.  */

template <int> APART void
stepC1 (int n)
{
  for (int i = 0; i < n; i++)
    if (i % 8 == 0)
      hit (9);
}

template <int> APART void
stepC2 (int n)
{
  for (int i = 0; i < n; i++)
    if (i % 2 == 0)
      hit (10);
}

APART void
regions (int n)
{
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    if (i % 8 == 0)
      hit (11);
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    if (i % 2 == 0)
      hit (12);
}

int
main ()
{
  unit_of_count ();
  resume (coroutine (rounds));
  lambdas (rounds);
  versions (rounds);
  cloned (rounds);
  global.labelled (rounds);
  stepC1<0> (rounds);
  stepC2<0> (rounds);
  regions (rounds);
}
