// Cartesian topologies. Ranks keep their order, as the standard allows even if `reorder` is set.
#include "runtime/api/splitting.hpp"

using namespace minimpi;

namespace {

const Grid& grid_of(const Communicator& communicator) {
  if (!communicator.grid) reject(MPI_ERR_TOPOLOGY, "comm has no Cartesian topology");
  return *communicator.grid;
}

const Grid& grid_of(MPI_Comm comm) { return grid_of(World::get().communicator(comm)); }

// How many of the communicator's ranks a grid of these dimensions takes.
int ranks_in_grid(const Communicator& communicator, int ndims, const int* dims, int error_class) {
  size_t ranks = 1;
  for (const int size : checked_array(dims, checked_count(ndims, "ndims", MPI_ERR_ARG), "dims")) {
    ranks *= checked_count(size, "one of dims", error_class);
    if (std::cmp_greater(ranks, communicator.size)) {
      reject(error_class, "dims make a grid of more ranks than the communicator's {}",
             communicator.size);
    }
  }
  return static_cast<int>(ranks);
}

// The part of the program's array that the grid's dimensions fill.
std::span<int> room_for_axes(const Grid& grid, int maxdims, int* first, const char* argument) {
  if (maxdims < std::ssize(grid.axes)) {
    reject(MPI_ERR_ARG, "maxdims is {}, but the grid has {} dimensions", maxdims, grid.axes.size());
  }
  return checked_array(first, grid.axes.size(), argument);
}

MPI_Comm split_into(Grid grid, const Team& team, MPI_Comm parent, int color) {
  const MPI_Comm made = split_off(team, parent, color, 0);
  if (made != MPI_COMM_NULL) World::get().communicator(made).grid = std::move(grid);
  return made;
}

}  // namespace

MINIMPI_DEFINE(Dims_create)(int nnodes, int ndims, int* dims) {
  return Call("Dims_create"_name)([&] {
    if (nnodes <= 0) reject(MPI_ERR_ARG, "nnodes is {}, which is not positive", nnodes);
    const auto sizes = checked_array(dims, checked_count(ndims, "ndims", MPI_ERR_ARG), "dims");
    int rest = nnodes;
    for (const int size : sizes) {
      if (checked_count(size, "one of dims", MPI_ERR_DIMS) == 0) continue;
      if (rest % size != 0) {
        reject(MPI_ERR_DIMS, "no grid of {} ranks has the sizes that dims gives", nnodes);
      }
      rest /= size;
    }
    const std::vector<int> factors = balanced_factors(rest, std::ranges::count(sizes, 0));
    auto next = factors.begin();
    for (int& size : sizes) {
      if (size == 0) size = *next++;
    }
  });
}

MINIMPI_DEFINE(Cart_create)
(MPI_Comm comm_old, int ndims, const int* dims, const int* periods, int /*reorder*/,
 MPI_Comm* comm_cart) {
  Call call("Cart_create"_name, comm_old);
  return call([&] {
    const Communicator& old = World::get().communicator(comm_old, "comm_old");
    required(comm_cart, "comm_cart") = MPI_COMM_NULL;
    const int ranks = ranks_in_grid(old, ndims, dims, MPI_ERR_ARG);
    checked_array(periods, ndims, "periods");
    Grid grid;
    for (int i = 0; i < ndims; ++i) grid.axes.push_back({dims[i], periods[i] != 0});
    *comm_cart = split_into(std::move(grid), team_for(call, CollectiveKind::cart_create, comm_old),
                            comm_old, old.rank < ranks ? 0 : MPI_UNDEFINED);
  });
}

MINIMPI_DEFINE(Cart_sub)(MPI_Comm comm, const int* remain_dims, MPI_Comm* newcomm) {
  Call call("Cart_sub"_name, comm);
  return call([&] {
    const Communicator& communicator = World::get().communicator(comm);
    const Grid& whole = grid_of(communicator);
    checked_array(remain_dims, whole.axes.size(), "remain_dims");
    not_null(newcomm, "newcomm");
    // The rank at the corner of each part names it.
    std::vector<int> corner = whole.coordinates_of(communicator.rank);
    Grid part;
    for (size_t i = 0; i < whole.axes.size(); ++i) {
      if (remain_dims[i] == 0) continue;
      part.axes.push_back(whole.axes[i]);
      corner[i] = 0;
    }
    *newcomm = split_into(std::move(part), team_for(call, CollectiveKind::cart_sub, comm), comm,
                          whole.rank_at(corner));
  });
}

MINIMPI_DEFINE(Cart_map)
(MPI_Comm comm, int ndims, const int* dims, const int* /*periods*/, int* newrank) {
  return Call("Cart_map"_name, comm)([&] {
    const Communicator& communicator = World::get().communicator(comm);
    const int ranks = ranks_in_grid(communicator, ndims, dims, MPI_ERR_DIMS);
    required(newrank, "newrank") = communicator.rank < ranks ? communicator.rank : MPI_UNDEFINED;
  });
}

MINIMPI_DEFINE(Topo_test)(MPI_Comm comm, int* status) {
  return Call("Topo_test"_name, comm)([&] {
    required(status, "status") = World::get().communicator(comm).grid ? MPI_CART : MPI_UNDEFINED;
  });
}

MINIMPI_DEFINE(Cartdim_get)(MPI_Comm comm, int* ndims) {
  return Call("Cartdim_get"_name, comm)(
      [&] { required(ndims, "ndims") = static_cast<int>(grid_of(comm).axes.size()); });
}

MINIMPI_DEFINE(Cart_get)(MPI_Comm comm, int maxdims, int* dims, int* periods, int* coords) {
  return Call("Cart_get"_name, comm)([&] {
    const Communicator& communicator = World::get().communicator(comm);
    const Grid& grid = grid_of(communicator);
    std::ranges::transform(grid.axes, room_for_axes(grid, maxdims, dims, "dims").begin(),
                           &Grid::Axis::size);
    std::ranges::transform(grid.axes, room_for_axes(grid, maxdims, periods, "periods").begin(),
                           &Grid::Axis::periodic);
    std::ranges::copy(grid.coordinates_of(communicator.rank),
                      room_for_axes(grid, maxdims, coords, "coords").begin());
  });
}

MINIMPI_DEFINE(Cart_coords)(MPI_Comm comm, int rank, int maxdims, int* coords) {
  return Call("Cart_coords"_name, comm)([&] {
    const Communicator& communicator = World::get().communicator(comm);
    const Grid& grid = grid_of(communicator);
    check_member(communicator, rank, "rank");
    std::ranges::copy(grid.coordinates_of(rank),
                      room_for_axes(grid, maxdims, coords, "coords").begin());
  });
}

MINIMPI_DEFINE(Cart_rank)(MPI_Comm comm, const int* coords, int* rank) {
  return Call("Cart_rank"_name, comm)([&] {
    const Grid& grid = grid_of(comm);
    checked_array(coords, grid.axes.size(), "coords");
    std::vector<int> place;
    for (size_t i = 0; i < grid.axes.size(); ++i) {
      const auto coordinate = grid.axes[i].wrap(coords[i]);
      if (!coordinate) {
        reject(MPI_ERR_ARG, "coords[{}] is {}, but that dimension is 0 to {} and not periodic", i,
               coords[i], grid.axes[i].size - 1);
      }
      place.push_back(*coordinate);
    }
    required(rank, "rank") = grid.rank_at(place);
  });
}

MINIMPI_DEFINE(Cart_shift)
(MPI_Comm comm, int direction, int disp, int* rank_source, int* rank_dest) {
  return Call("Cart_shift"_name, comm)([&] {
    const Communicator& communicator = World::get().communicator(comm);
    const Grid& grid = grid_of(communicator);
    if (checked_count(direction, "direction", MPI_ERR_ARG) >= grid.axes.size()) {
      reject(grid.axes.empty() ? MPI_ERR_TOPOLOGY : MPI_ERR_ARG,
             "direction is {}, but the grid has {} dimensions", direction, grid.axes.size());
    }
    const auto neighbour = [&](long distance) {
      std::vector<int> place = grid.coordinates_of(communicator.rank);
      const auto coordinate = grid.axes[direction].wrap(place[direction] + distance);
      if (!coordinate) return MPI_PROC_NULL;
      place[direction] = *coordinate;
      return grid.rank_at(place);
    };
    required(rank_source, "rank_source") = neighbour(-long{disp});
    required(rank_dest, "rank_dest") = neighbour(disp);
  });
}
