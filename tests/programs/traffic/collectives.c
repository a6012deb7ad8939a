/* The collectives that move data. The two ends of each message use different datatypes. */
#include "traffic.h"

/* What one rank sends another is a number of lots: a whole number of elements at either end. */
typedef struct {
  Type sent;
  Type received;
  long lot; /* in units */
  uint64_t key;
  int usual_lots;
  int varied;
  int in_place;
} Plan;

static Plan draw_plan(long bytes) {
  Plan plan;
  const int unit = draw_unit();
  plan.sent = draw_type(unit);
  plan.received = draw_type(unit);
  plan.lot = (long)plan.sent.units * plan.received.units;
  plan.key = draw();
  plan.usual_lots = (int)(bytes / unit / plan.lot);
  plan.varied = one_in(2);
  plan.in_place = one_in(3);
  return plan;
}

/* The same in both directions, as MPI_IN_PLACE needs. */
static long units_between(const Plan* plan, int one, int other) {
  if (!plan->varied) return plan->usual_lots * plan->lot;
  const uint64_t luck = value_of(plan->key, (one + 1L) * (other + 1) + one + other);
  return luck % 4 == 0 ? 0 : (plan->usual_lots + (long)(luck / 4 % 3)) * plan->lot;
}

/* A buffer with a block for each rank. Varied blocks lie in any order, with gaps. */
typedef struct {
  Buffer* buffer;
  int* counts;
  int* places;
} Blocks;

static Blocks lay_out(const Plan* plan, Type type, int ranks, int partner) {
  Blocks blocks = {NULL, ARRAY(int, ranks), ARRAY(int, ranks)};
  int* order = ARRAY(int, ranks);
  shuffle(order, ranks);
  int end = 0;
  for (int i = 0; i < ranks; ++i) {
    const int rank = plan->varied ? order[i] : i;
    blocks.counts[rank] = (int)(units_between(plan, rank, partner) / type.units);
    blocks.places[rank] = end + (plan->varied ? below(2) : 0);
    end = blocks.places[rank] + blocks.counts[rank];
  }
  blocks.buffer = new_buffer(type, end);
  return blocks;
}

static void in_block(void (*write)(Buffer*, long, long, uint64_t), const Blocks* blocks, int rank,
                     uint64_t key) {
  const long units = blocks->buffer->type.units;
  write(blocks->buffer, blocks->places[rank] * units, blocks->counts[rank] * units, key);
}

void broadcast(const Party* party) {
  const Plan plan = draw_plan(draw_bytes());
  const int root = below(party->size);
  const Type type = party->rank == root ? plan.sent : plan.received;
  const long units = plan.usual_lots * plan.lot;
  Buffer* buffer = new_buffer(type, units / type.units);
  (party->rank == root ? fill : foresee)(buffer, 0, units, plan.key);
  MPI_Bcast(buffer->data, buffer->count, type.handle, root, party->comm);
}

static void gather(const Party* party, const Plan* plan, int root, int to_all) {
  const int gets_all = to_all || party->rank == root;
  const long units = units_between(plan, party->rank, root);
  const Blocks all = lay_out(plan, plan->received, party->size, root);
  Buffer* mine = new_buffer(plan->sent, units / plan->sent.units);
  fill(mine, 0, units, plan->key + party->rank);
  for (int rank = 0; gets_all && rank < party->size; ++rank) {
    in_block(plan->in_place && rank == party->rank ? fill : foresee, &all, rank, plan->key + rank);
  }
  const void* data = plan->in_place && gets_all ? MPI_IN_PLACE : mine->data;
  void* room = gets_all ? all.buffer->data : NULL;
  const MPI_Datatype sent = plan->sent.handle;
  const MPI_Datatype received = plan->received.handle;
  if (to_all && plan->varied) {
    MPI_Allgatherv(data, mine->count, sent, room, all.counts, all.places, received, party->comm);
  } else if (to_all) {
    MPI_Allgather(data, mine->count, sent, room, *all.counts, received, party->comm);
  } else if (plan->varied) {
    MPI_Gatherv(data, mine->count, sent, room, all.counts, all.places, received, root, party->comm);
  } else {
    MPI_Gather(data, mine->count, sent, room, *all.counts, received, root, party->comm);
  }
}

static void scatter(const Party* party, const Plan* plan, int root) {
  const long units = units_between(plan, party->rank, root);
  const Blocks all = lay_out(plan, plan->sent, party->size, root);
  Buffer* mine = new_buffer(plan->received, units / plan->received.units);
  for (int rank = 0; party->rank == root && rank < party->size; ++rank) {
    in_block(fill, &all, rank, plan->key + rank);
  }
  const void* data = party->rank == root ? all.buffer->data : NULL;
  void* room = plan->in_place && party->rank == root ? MPI_IN_PLACE : mine->data;
  if (room != MPI_IN_PLACE) foresee(mine, 0, units, plan->key + party->rank);
  if (plan->varied) {
    MPI_Scatterv(data, all.counts, all.places, plan->sent.handle, room, mine->count,
                 plan->received.handle, root, party->comm);
  } else {
    MPI_Scatter(data, *all.counts, plan->sent.handle, room, mine->count, plan->received.handle,
                root, party->comm);
  }
}

void gather_or_scatter(const Party* party) {
  const long bytes = draw_bytes();
  const Plan plan = draw_plan(one_in(2) ? bytes : bytes / party->size);
  const int root = below(party->size);
  if (one_in(3)) {
    scatter(party, &plan, root);
  } else {
    gather(party, &plan, root, one_in(2));
  }
}

/* Turns places into bytes, and gives a datatype for each. */
static MPI_Datatype* for_alltoallw(const Blocks* blocks, int ranks) {
  const Type* type = &blocks->buffer->type;
  MPI_Datatype* types = ARRAY(MPI_Datatype, ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    blocks->places[rank] *= (int)(type->upper - type->lower);
    types[rank] = type->handle;
  }
  return types;
}

void all_to_all(const Party* party) {
  const long bytes = draw_bytes();
  const Plan plan = draw_plan(bytes > 65536 ? bytes / party->size : bytes);
  const Blocks out = lay_out(&plan, plan.sent, party->size, party->rank);
  const Blocks in = lay_out(&plan, plan.received, party->size, party->rank);
  for (int other = 0; other < party->size; ++other) {
    in_block(fill, plan.in_place ? &in : &out, other, plan.key + party->rank * party->size + other);
    in_block(foresee, &in, other, plan.key + other * party->size + party->rank);
  }
  const void* data = plan.in_place ? MPI_IN_PLACE : out.buffer->data;
  if (!plan.varied) {
    MPI_Alltoall(data, *out.counts, plan.sent.handle, in.buffer->data, *in.counts,
                 plan.received.handle, party->comm);
  } else if (one_in(2)) {
    MPI_Alltoallv(data, out.counts, out.places, plan.sent.handle, in.buffer->data, in.counts,
                  in.places, plan.received.handle, party->comm);
  } else {
    MPI_Alltoallw(data, out.counts, out.places, for_alltoallw(&out, party->size), in.buffer->data,
                  in.counts, in.places, for_alltoallw(&in, party->size), party->comm);
  }
}
