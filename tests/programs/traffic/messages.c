/* The model of matching: a receive gets the earliest message left that it accepts from its source.
 */
#include "traffic.h"

enum { kMostMessages = 24, kTags = 3 };

typedef struct {
  MPI_Comm comm;
  int from;
  int to;
  int tag;
  Type type;
  long units;
  uint64_t key;
  int taken;
} Message;

typedef struct {
  const Party* party;
  Message messages[kMostMessages];
  int message_count;
  MPI_Request requests[2 * kMostMessages];
  const Message* expected[2 * kMostMessages]; /* null for a send */
  int request_count;
} Storm;

static void check_status(const MPI_Status* status, const Message* message) {
  int units = -1;
  MPI_Get_count(status, plain_type(message->type.unit).handle, &units);
  EXPECT(status->MPI_SOURCE == message->from && status->MPI_TAG == message->tag);
  EXPECT(units == message->units);
  MPI_Count elements = -1;
#ifdef MINIMPI
  MPI_Get_elements_x(status, message->type.handle, &elements);
#else /* MPICH 5 loses count in some nested types. */
  MPI_Get_elements_x(status, plain_type(message->type.unit).handle, &elements);
#endif
  EXPECT(elements == message->units);
}

static Message* take(Storm* storm, MPI_Comm comm, int from, int tag) {
  for (Message* each = storm->messages; each < storm->messages + storm->message_count; ++each) {
    if (each->taken || each->to != storm->party->rank || each->comm != comm) continue;
    if (each->from != from || (tag != MPI_ANY_TAG && each->tag != tag)) continue;
    each->taken = 1;
    return each;
  }
  EXPECT(!"a message came that was never sent");
  return storm->messages;
}

/* Of any shape, so the message may end in the middle of an element. */
static Buffer* room_for(int unit, long units) {
  const Type type = draw_type(unit);
  return new_buffer(type, (units + type.units - 1) / type.units + below(2));
}

static MPI_Request* new_request(Storm* storm, const Message* expected) {
  storm->expected[storm->request_count] = expected;
  return &storm->requests[storm->request_count++];
}

static void post_receive(Storm* storm, const Message* wanted) {
  const int tag = one_in(2) ? MPI_ANY_TAG : wanted->tag;
  const Message* message = take(storm, wanted->comm, wanted->from, tag);
  Buffer* room = room_for(message->type.unit, message->units);
  foresee(room, 0, message->units, message->key);
  MPI_Irecv(room->data, room->count, room->type.handle, wanted->from, tag, wanted->comm,
            new_request(storm, message));
}

static void receive_now(Storm* storm, const Message* wanted) {
  const int source = one_in(3) ? wanted->from : MPI_ANY_SOURCE;
  const int tag = one_in(2) ? MPI_ANY_TAG : wanted->tag;
  long longest = 0;
  for (int i = 0; i < storm->message_count; ++i) {
    const Message* each = &storm->messages[i];
    if (each->to == wanted->to && !each->taken && each->units > longest) longest = each->units;
  }
  Buffer* room = room_for(wanted->type.unit, longest);
  MPI_Status seen = {.MPI_SOURCE = source, .MPI_TAG = tag};
  MPI_Status status;
  MPI_Message claimed = MPI_MESSAGE_NULL;
  const int way = below(4);
  if (way == 1) MPI_Probe(source, tag, wanted->comm, &seen);
  for (int found = 0; way == 2 && !found;) MPI_Iprobe(source, tag, wanted->comm, &found, &seen);
  if (way == 3) {
    MPI_Mprobe(source, tag, wanted->comm, &claimed, &seen);
    MPI_Mrecv(room->data, room->count, room->type.handle, &claimed, &status);
  } else {
    MPI_Recv(room->data, room->count, room->type.handle, seen.MPI_SOURCE, seen.MPI_TAG,
             wanted->comm, &status);
  }
  const Message* message = take(storm, wanted->comm, status.MPI_SOURCE, tag);
  EXPECT(source == MPI_ANY_SOURCE || source == message->from);
  check_status(&status, message);
  if (way != 0) check_status(&seen, message);
  foresee(room, 0, message->units, message->key);
}

/* One that this rank has still to receive, or null. */
static const Message* draw_awaited(const Storm* storm) {
  for (int i = 0, start = below(kMostMessages); i < storm->message_count; ++i) {
    const Message* each = &storm->messages[(start + i) % storm->message_count];
    if (!each->taken && each->to == storm->party->rank) return each;
  }
  return NULL;
}

/* Returns how many requests it completed, with their indices and statuses. */
static int complete_some(int count, MPI_Request* requests, int* indices, MPI_Status* statuses) {
  int done = 1;
  for (int i = 0; i < count; ++i) indices[i] = i;
  switch (below(10)) {
    case 0: MPI_Waitall(count, requests, statuses); return count;
    case 1: MPI_Testall(count, requests, &done, statuses); return done ? count : 0;
    case 2: MPI_Waitany(count, requests, indices, statuses); return 1;
    case 3: MPI_Testany(count, requests, indices, &done, statuses); return done;
    case 4: MPI_Waitsome(count, requests, &done, indices, statuses); return done;
    case 5: MPI_Testsome(count, requests, &done, indices, statuses); return done;
    case 6: MPI_Wait(&requests[*indices = below(count)], statuses); return 1;
    default: MPI_Test(&requests[*indices = below(count)], &done, statuses); return done;
  }
}

static void complete_all(Storm* storm) {
  int indices[2 * kMostMessages] = {0};
  MPI_Status statuses[2 * kMostMessages];
  char finished[2 * kMostMessages] = {0};
  for (int left = storm->request_count; left > 0;) {
    const int done = complete_some(storm->request_count, storm->requests, indices, statuses);
    for (int i = 0; i < done; ++i) {
      const int index = indices[i];
      EXPECT(storm->requests[index] == MPI_REQUEST_NULL);
      if (finished[index]) continue;
      finished[index] = 1;
      --left;
      if (storm->expected[index] != NULL) check_status(&statuses[i], storm->expected[index]);
    }
  }
}

/* Many messages at once, between any ranks, received in any way and order. */
void storm(const Party* party) {
  Storm* storm = ARRAY(Storm, 1);
  storm->party = party;
  storm->message_count = 1 + below(kMostMessages);
  const int unit = draw_unit();
  const int receivers = 1 + below(party->size);
  for (Message* each = storm->messages; each < storm->messages + storm->message_count; ++each) {
    each->comm = one_in(4) ? party->twin : party->comm;
    each->from = below(party->size);
    each->to = below(receivers);
    each->tag = below(kTags);
    each->type = draw_type(unit);
    each->units = draw_bytes() / unit / each->type.units * each->type.units;
    each->key = draw();
  }

  reseed(draw() + party->rank);
  const Message* wanted = NULL;
  while (!one_in(3) && (wanted = draw_awaited(storm)) != NULL) post_receive(storm, wanted);
  for (Message* each = storm->messages; each < storm->messages + storm->message_count; ++each) {
    if (each->from != party->rank) continue;
    Buffer* data = new_buffer(each->type, each->units / each->type.units);
    fill(data, 0, each->units, each->key);
    (one_in(4) ? MPI_Issend : MPI_Isend)(data->data, data->count, data->type.handle, each->to,
                                         each->tag, each->comm, new_request(storm, NULL));
  }
  while ((wanted = draw_awaited(storm)) != NULL) {
    (one_in(3) ? post_receive : receive_now)(storm, wanted);
  }
  complete_all(storm);
  /* Or a wildcard could take a message of the next step. */
  MPI_Barrier(party->comm);
}

/* The blocking sends, round a ring. */
void shift(const Party* party) {
  const int distance = below(party->size);
  const int to = (party->rank + distance) % party->size;
  const int from = (party->rank - distance + party->size) % party->size;
  const Type type = draw_type(draw_unit());
  const int count = (int)(draw_bytes() / type.unit / type.units);
  const Message message = {party->comm, from, party->rank, 9, type, (long)count * type.units,
                           draw(),      0};
  const int way = below(5);
  Buffer* data = new_buffer(type, count);
  Buffer* room = way == 0 ? data : room_for(type.unit, message.units);
  fill(data, 0, message.units, message.key + party->rank);
  foresee(room, 0, message.units, message.key + from);

  MPI_Status status;
  if (way == 0) {
    MPI_Sendrecv_replace(data->data, count, type.handle, to, 9, from, 9, party->comm, &status);
  } else if (way == 1) {
    MPI_Sendrecv(data->data, count, type.handle, to, 9, room->data, room->count, room->type.handle,
                 from, MPI_ANY_TAG, party->comm, &status);
  } else {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(room->data, room->count, room->type.handle, from, 9, party->comm, &request);
    if (way == 2) MPI_Barrier(party->comm);
    (way == 2   ? MPI_Rsend
     : way == 3 ? MPI_Ssend
                : MPI_Send)(data->data, count, type.handle, to, 9, party->comm);
    MPI_Wait(&request, &status);
  }
  check_status(&status, &message);
}

/* The same pair of requests round a ring, several times, with other data each time. */
void persist(const Party* party) {
  const int to = (party->rank + 1) % party->size;
  const int from = (party->rank + party->size - 1) % party->size;
  const Type type = draw_type(draw_unit());
  const int count = (int)(draw_bytes() / type.unit / type.units);
  const Message message = {party->twin, from, party->rank, 4, type, (long)count * type.units, 0, 0};
  Buffer* data = new_buffer(type, count);
  Buffer* room = room_for(type.unit, message.units);
  const int way = below(4);
  MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Recv_init(room->data, room->count, room->type.handle, from, one_in(2) ? 4 : MPI_ANY_TAG,
                party->twin, &requests[0]);
  if (way < 3) {
    (way == 0   ? MPI_Send_init
     : way == 1 ? MPI_Ssend_init
                : MPI_Rsend_init)(data->data, count, type.handle, to, 4, party->twin, &requests[1]);
  }

  for (int rounds = 1 + below(3); rounds > 0; --rounds) {
    const uint64_t key = draw();
    fill(data, 0, message.units, key + party->rank);
    foresee(room, 0, message.units, key + from);
    if (way < 2) {
      MPI_Startall(2, requests);
    } else {
      MPI_Start(&requests[0]);
      MPI_Barrier(party->comm);
      if (way == 2) MPI_Start(&requests[1]);
      if (way == 3) MPI_Irsend(data->data, count, type.handle, to, 4, party->twin, &requests[1]);
    }
    MPI_Status statuses[2];
    int first = -1;
    MPI_Waitany(2, requests, &first, &statuses[0]);
    MPI_Wait(&requests[1 - first], &statuses[1]);
    check_status(&statuses[first], &message);
  }
  MPI_Request_free(&requests[0]);
  if (way < 3) MPI_Request_free(&requests[1]);
}
