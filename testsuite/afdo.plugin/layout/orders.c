/* Compare the orders that the plugin finds for small random graphs with the
   best of all orders, by a score that is worked out here afresh.  */

#include "optimize/ext_tsp.c"

#define N_BLOCKS 7
#define N_GRAPHS 200

static struct afdo_layout_block blocks[N_BLOCKS];
static struct afdo_layout_edge edges[2 * N_BLOCKS];

static double
order_score (const uint32_t *order)
{
  int starts[N_BLOCKS], offset = 0;
  double sum = 0;

  for (int i = 0; i < N_BLOCKS; offset += blocks[order[i++]].size)
    starts[order[i]] = offset;
  for (int i = 0; i < 2 * N_BLOCKS; i++)
    {
      int gap = (starts[edges[i].to] - starts[edges[i].from]
		 - (int) blocks[edges[i].from].size);
      double share = 1 - (gap > 0 ? gap / 1024.0 : -gap / 640.0);

      sum += edges[i].count * (gap == 0 ? 1 : 0.1 * MAX (share, 0));
    }
  return sum;
}

/* Return the best score of the orders that begin as ORDER does, up to N.  */

static double
best_score (const uint32_t *order, int n)
{
  double best = order_score (order);

  for (int i = n; i < N_BLOCKS; i++)
    {
      uint32_t other[N_BLOCKS];

      memcpy (other, order, sizeof other);
      other[n] = order[i];
      other[i] = order[n];

      double found = best_score (other, n + 1);
      best = MAX (best, found);
    }
  return best;
}

int
main (void)
{
  const uint32_t given[N_BLOCKS] = { 0, 1, 2, 3, 4, 5, 6 };
  double sum = 0;
  int n_wrong = 0;

  for (int graph = 0; graph < N_GRAPHS; graph++)
    {
      uint32_t order[N_BLOCKS], seen = 0;

      for (uint32_t i = 0; i < N_BLOCKS; i++)
	blocks[i] = (struct afdo_layout_block){ 1 + rand () % 200, 1 };
      for (uint32_t i = 0; i < 2 * N_BLOCKS; i++)
	edges[i] = (struct afdo_layout_edge){ i / 2, rand () % N_BLOCKS,
					      1 + rand () % 1000, 1 };
      afdo_order_blocks (blocks, N_BLOCKS, edges, 2 * N_BLOCKS, order);

      for (int i = 0; i < N_BLOCKS; i++)
	seen |= 1u << order[i];
      n_wrong += (seen != (1u << N_BLOCKS) - 1 || order[0] != 0
		  || order_score (order) < order_score (given));
      sum += order_score (order) / best_score (given, 1);
    }
  printf ("%d %f\n", n_wrong, sum / N_GRAPHS);
  return 0;
}
