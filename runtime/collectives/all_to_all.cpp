// A block from every rank to every other.
#include "runtime/collectives/flat.hpp"

namespace minimpi {
namespace {

// An empty message shows a receiver that expected more the program's error. With more ranks than
// this, that is not worth a link between every pair.
constexpr int kMostWithEmptyMessages = 8;
// A ring for each pair takes memory by the square of the ranks, and bounce buffers do not.
constexpr int kFewestToBounce = 32;
static_assert(kFewestToBounce > kMostWithEmptyMessages);

// Short blocks between the ranks of a node. A bounce buffer has a slot for each receiver, and a
// block goes through its slot in a few rounds.
class BouncedBlocks {
 public:
  static bool suits(const Team& team) {
    if (team.size() < kFewestToBounce || !team.knows_nodes()) return false;
    const Team node = team.tiers().node;
    return node.size() >= kFewestToBounce && slot_size(node) > sizeof(Header);
  }

  // Ranks are numbered as in `team`, here and in the other public functions.
  BouncedBlocks(const Team& team, Blocks outgoing, Blocks incoming)
      : node_(team.tiers().node),
        first_(team.rank() - node_.rank()),
        room_(slot_size(node_) - sizeof(Header)),
        sizes_(node_.size()) {
    exchange(outgoing.subspan(first_, node_.size()), incoming.subspan(first_, node_.size()));
  }

  [[nodiscard]] bool is_neighbour(int rank) const {
    return rank >= first_ && rank < first_ + node_.size();
  }
  [[nodiscard]] bool takes(size_t size) const { return size <= kMostRounds * room_; }
  // Of the block that a neighbour has for us.
  [[nodiscard]] size_t size_from(int rank) const { return sizes_[rank - first_]; }
  void check_sizes(Blocks incoming) const {
    for (int from = 0; from < node_.size(); ++from) {
      node_.check_size(incoming[first_ + from].size(), sizes_[from], from);
    }
  }

 private:
  static constexpr size_t kMostRounds = 8;
  // Of its bounce buffer, so that a node of many ranks touches little memory.
  static constexpr size_t kBytesPerRound = 256 << 10;
  static_assert(kBytesPerRound <= Segment::kBounceBufferSize);

  struct Header {
    size_t size;
    size_t longest;  // of the sender's short blocks, from which all learn how many rounds there are
  };

  void exchange(Blocks outgoing, Blocks incoming) {
    std::vector<MutableBytes> theirs;
    size_t longest = 0;
    for (int rank = 0; rank < node_.size(); ++rank) {
      theirs.push_back(slot_in(node_.bounce_buffer_of(rank), node_.rank()));
      longest = std::max(longest, bounced(outgoing[rank].size()));
    }
    const MutableBytes own = node_.bounce_buffer_of(node_.rank());
    for (size_t start = 0; start == 0 || start < longest; start += room_) {
      for (int to = 0; to < node_.size(); ++to) {
        if (start == 0) header_of(slot_in(own, to)) = {outgoing[to].size(), longest};
        copy_bytes(piece(outgoing[to], start), slot_in(own, to).subspan(sizeof(Header)));
      }
      flat::barrier(node_);
      for (int from = 0; from < node_.size(); ++from) {
        if (start == 0) {
          sizes_[from] = header_of(theirs[from]).size;
          longest = std::max(longest, header_of(theirs[from]).longest);
        }
        if (sizes_[from] != incoming[from].size()) continue;
        const MutableBytes room = piece(incoming[from], start);
        copy_bytes(theirs[from].subspan(sizeof(Header), room.size()), room);
      }
      flat::barrier(node_);
    }
  }

  static size_t slot_size(const Team& node) {
    return kBytesPerRound / node.size() / RingEnd::kLine * RingEnd::kLine;
  }
  [[nodiscard]] size_t bounced(size_t size) const { return takes(size) ? size : 0; }
  // What goes of a block in the round that starts there.
  [[nodiscard]] MutableBytes piece(MutableBytes block, size_t start) const {
    const size_t end = bounced(block.size());
    return start < end ? block.subspan(start, std::min(room_, end - start)) : MutableBytes{};
  }
  [[nodiscard]] MutableBytes slot_in(MutableBytes bounce_buffer, int to) const {
    return bounce_buffer.subspan(to * (sizeof(Header) + room_), sizeof(Header) + room_);
  }
  static Header& header_of(MutableBytes slot) { return *reinterpret_cast<Header*>(slot.data()); }

  Team node_;
  int first_;    // the node's first rank
  size_t room_;  // in a slot
  std::vector<size_t> sizes_;
};

}  // namespace

void alltoall(Team& team, Blocks outgoing, Blocks incoming) {
  ScratchArray<Team::Part> sends = team.parts_of_others(outgoing, 1);
  ScratchArray<Team::Part> receives = team.parts_of_others(incoming, -1);
  std::optional<BouncedBlocks> bounced;
  if (BouncedBlocks::suits(team)) bounced.emplace(team, outgoing, incoming);
  if (team.size() > kMostWithEmptyMessages) {
    const auto shares_bounce = [&](int rank) { return bounced && bounced->is_neighbour(rank); };
    sends.erase_if([&](const Team::Part& part) {
      return shares_bounce(part.rank) ? bounced->takes(part.bytes.size()) : part.bytes.empty();
    });
    receives.erase_if([&](const Team::Part& part) {
      return shares_bounce(part.rank) ? bounced->takes(bounced->size_from(part.rank))
                                      : part.bytes.empty();
    });
  }
  team.exchange_all(sends, receives);
  team.send_to_self(outgoing[team.rank()], incoming[team.rank()]);
  if (bounced) bounced->check_sizes(incoming);
}

}  // namespace minimpi
