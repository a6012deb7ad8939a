// A block from every rank to every other.
#include "runtime/collectives/flat.hpp"

namespace minimpi {
namespace {

// An empty message shows a receiver that expected more the program's error. With more ranks than
// this, that is not worth a link between every pair.
constexpr int kMostWithEmptyMessages = 8;
// A ring for each pair takes memory by the square of the ranks, and bounce buffers do not.
constexpr int kFewestToBounce = 32;

// Short blocks between the ranks of a node. A bounce buffer has a slot for each receiver, and a
// block goes through its slot in a few rounds.
class BouncedBlocks {
 public:
  static bool suits(const Team& node) {
    return node.size() >= kFewestToBounce && slot_size(node) > sizeof(Header);
  }

  BouncedBlocks(Team& node, Blocks outgoing, Blocks incoming)
      : node_(node), room_(slot_size(node) - sizeof(Header)), sizes_(node.size()) {
    size_t longest = 0;
    for (const Bytes block : outgoing) longest = std::max(longest, bounced(block.size()));
    for (size_t start = 0; start == 0 || start < longest; start += room_) {
      for (int to = 0; to < node.size(); ++to) {
        const Bytes block = outgoing[to];
        header(node.rank(), to) = {block.size(), longest};
        copy_bytes(piece(block.first(bounced(block.size())), start), data(node.rank(), to));
      }
      flat::barrier(node);
      for (int from = 0; from < node.size(); ++from) {
        sizes_[from] = header(from, node.rank()).size;
        longest = std::max(longest, header(from, node.rank()).longest);
        if (sizes_[from] != incoming[from].size()) continue;
        const MutableBytes room = piece(incoming[from].first(bounced(sizes_[from])), start);
        copy_bytes(data(from, node.rank()).first(room.size()), room);
      }
      flat::barrier(node);
    }
  }

  [[nodiscard]] bool has_taken(size_t size) const { return size <= kMostRounds * room_; }
  // Of the block that a rank of the node has for us.
  [[nodiscard]] size_t size_from(int rank) const { return sizes_[rank]; }

 private:
  static constexpr size_t kMostRounds = 8;
  static constexpr size_t kBounced = Segment::kBounceBufferSize / 3;  // by a rank, in a round

  struct Header {
    size_t size;
    size_t longest;  // of the sender's short blocks, from which all learn how many rounds there are
  };

  static size_t slot_size(const Team& node) {
    return kBounced / node.size() / RingEnd::kLine * RingEnd::kLine;
  }
  [[nodiscard]] size_t bounced(size_t size) const { return has_taken(size) ? size : 0; }
  template <class Span>
  [[nodiscard]] Span piece(Span block, size_t start) const {
    block = block.subspan(std::min(start, block.size()));
    return block.first(std::min(room_, block.size()));
  }
  [[nodiscard]] MutableBytes slot(int from, int to) const {
    return node_.bounce_buffer_of(from).subspan(to * slot_size(node_), slot_size(node_));
  }
  [[nodiscard]] Header& header(int from, int to) const {
    return *reinterpret_cast<Header*>(slot(from, to).data());
  }
  [[nodiscard]] MutableBytes data(int from, int to) const {
    return slot(from, to).subspan(sizeof(Header));
  }

  Team& node_;
  size_t room_;
  std::vector<size_t> sizes_;
};

}  // namespace

void alltoall(Team& team, Blocks outgoing, Blocks incoming) {
  if (team.size() == 2) {
    const int other = team.ahead(1);
    team.exchange(outgoing[other], other, incoming[other], other);
    return team.send_to_self(outgoing[team.rank()], incoming[team.rank()]);
  }
  std::vector<Team::Part> sends = team.parts_of_others(outgoing, 1);
  std::vector<Team::Part> receives = team.parts_of_others(incoming, -1);
  const auto by_messages = [&] {
    team.exchange_all(sends, receives);
    team.send_to_self(outgoing[team.rank()], incoming[team.rank()]);
  };
  if (team.size() <= kMostWithEmptyMessages) return by_messages();

  Team node = team.tiers().node;
  const int first = team.rank() - node.rank();
  std::optional<BouncedBlocks> bounced;
  if (BouncedBlocks::suits(node)) {
    bounced.emplace(node, outgoing.subspan(first, node.size()),
                    incoming.subspan(first, node.size()));
  }
  const auto shares_bounce = [&](int rank) {
    return bounced && rank >= first && rank < first + node.size();
  };
  std::erase_if(sends, [&](const Team::Part& part) {
    return shares_bounce(part.rank) ? bounced->has_taken(part.bytes.size()) : part.bytes.empty();
  });
  std::erase_if(receives, [&](const Team::Part& part) {
    return shares_bounce(part.rank) ? bounced->has_taken(bounced->size_from(part.rank - first))
                                    : part.bytes.empty();
  });
  by_messages();
  for (int rank = 0; bounced && rank < node.size(); ++rank) {
    node.check_size(incoming[first + rank].size(), bounced->size_from(rank), rank);
  }
}

}  // namespace minimpi
