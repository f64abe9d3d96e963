/* Declarations whose lines must not be taken for the definitions'.  Tests name
   the lines of this program.  */
/* clang-format off */
extern volatile int sink;

namespace plane
{
struct shape
{
  shape (int);
  ~shape ();
  int area () const;
  int grow (int);
  int side;
};

inline int __attribute__ ((noinline))
twice (int n)
{
  sink = n;
  return n + sink;
}
}
