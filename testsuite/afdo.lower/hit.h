/* The programs here call hit with a different number from each block of
   interest.  They print how often they did, which is the count that GCC should
   give that block.  */

#ifdef __cplusplus
extern "C"
#endif
  void
  hit (int number);

/* The number of rounds that a program runs.  */
extern int rounds;
