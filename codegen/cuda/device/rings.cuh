// How a tiled kernel's loading warp feeds its computing warps: rings of slots
// in shared memory, the copies that fill them, and the order of the work.
// Places in shared memory are offsets, named `at`.

// helper: in_shared shared_address
#ifdef TARRY_EMULATOR
#define tile_memory ((u8*)emulated_dynamic_shared())
TA_FN u32 shared_address(u32 at) { return at; }
#else
extern __shared__ __align__(1024) u8 tile_memory[];
TA_FN u32 shared_address(u32 at) {
  return (u32)__cvta_generic_to_shared(tile_memory) + at;
}
#endif

template <typename T>
TA_FN T* in_shared(u32 at) {
  return (T*)(tile_memory + at);
}

// helper: swizzled
// Exchanges the 16-byte pieces of a line, so that a column meets every bank.
TA_FN u32 swizzled(u32 at) { return at ^ (at >> 3 & 0x70); }

// helper: Barrier
struct Barrier {
  u32 at;

  TA_FN void start(u32 arrivals) const {
#ifdef TARRY_EMULATOR
    emulated_barrier_start(in_shared<u8>(at), arrivals);
#else
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(at)),
                 "r"(arrivals));
#endif
  }

  TA_FN void arrive() const {
#ifdef TARRY_EMULATOR
    emulated_barrier_count(in_shared<u8>(at), 1, 0);
#else
    asm volatile(
        "{.reg .b64 state; mbarrier.arrive.shared.b64 state, [%0];}" ::"r"(
            shared_address(at))
        : "memory");
#endif
  }

  // At the barrier of the cluster's block `rank`.
  TA_FN void arrive(u32 rank) const {
#ifdef TARRY_EMULATOR
    emulated_barrier_count(cluster_peer(in_shared<u8>(at), rank), 1, 0);
#elif __CUDA_ARCH__ >= 900
    asm volatile(
        "{.reg .b32 far; mapa.shared::cluster.u32 far, %0, %1;"
        "mbarrier.arrive.shared::cluster.b64 _, [far];}" ::"r"(
            shared_address(at)),
        "r"(rank)
        : "memory");
#endif
  }

  // Arrives, and makes it wait for so many bytes from the copy engine too.
  TA_FN void expect(u32 bytes) const {
#ifdef TARRY_EMULATOR
    emulated_barrier_count(in_shared<u8>(at), 1, bytes);
#elif __CUDA_ARCH__ >= 900
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(
                     shared_address(at)),
                 "r"(bytes)
                 : "memory");
#endif
  }

  // Arrives once this thread's own copies have landed.
  TA_FN void arrive_after_copies() const {
#ifdef TARRY_EMULATOR
    arrive();
#else
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(
                     shared_address(at))
                 : "memory");
#endif
  }

#if __CUDA_ARCH__ >= 900
#define TA_TEST_BARRIER "mbarrier.try_wait.parity.shared.b64 done, [%0], %1;"
#else
#define TA_TEST_BARRIER "mbarrier.test_wait.parity.shared.b64 done, [%0], %1;"
#endif

  // Until the phase of this parity has ended. With TRAPS, for at most 20 s.
  template <bool TRAPS>
  TA_FN void wait(u32 parity) const {
#ifdef TARRY_EMULATOR
    emulated_barrier_wait(in_shared<u8>(at), parity);
#else
    if constexpr (TRAPS) {
      asm volatile("{.reg .pred done; .reg .b32 start, now;" TA_TEST_BARRIER
                   "@done bra over; mov.u32 start, %%globaltimer_hi;"
                   "again:" TA_TEST_BARRIER
                   "@done bra over; mov.u32 now, %%globaltimer_hi;"
                   "sub.u32 now, now, start; setp.lt.u32 done, now, 5;"
                   "@done bra again; trap; over:}" ::"r"(shared_address(at)),
                   "r"(parity)
                   : "memory");
    } else {
      asm volatile("{.reg .pred done; again:" TA_TEST_BARRIER
                   "@!done bra again;}" ::"r"(shared_address(at)),
                   "r"(parity)
                   : "memory");
    }
#endif
  }
};

// helper: publish_barriers
// Makes new barriers visible to the copy engine and to the cluster.
TA_FN void publish_barriers() {
#if __CUDA_ARCH__ >= 900 && !defined(TARRY_EMULATOR)
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}

// helper: Ring
// SLOTS slots of BYTES from FIRST on, which are filled and used in turn. In a
// cluster of BLOCKS, each block's copies land in every block's slot. Whole
// warps make each call but `start`. If ASYNC, only wgmma reads a slot, so one
// lane can speak for its warp.
template <int SLOTS, int BYTES, int FIRST, int BARRIERS, int BLOCKS, bool ASYNC,
          bool TRAPS>
struct Ring {
  u32 turn = 0;
  u32 released = 0;

  static TA_FN Barrier full(u32 n) { return {BARRIERS + n % SLOTS * 16}; }
  static TA_FN Barrier empty(u32 n) { return {BARRIERS + n % SLOTS * 16 + 8}; }

  static TA_FN void start(u32 fillers, u32 warps) {
    for (u32 n = 0; n < SLOTS; ++n) {
      full(n).start(fillers);
      empty(n).start(warps * (ASYNC ? BLOCKS : 32));
    }
  }

  // For the loader: the next slot, once it is free, and then its barrier.
  TA_FN u32 claim() {
    empty(turn).template wait<TRAPS>(turn / SLOTS % 2 ^ 1);
    __syncwarp();
    return FIRST + turn++ % SLOTS * BYTES;
  }
  TA_FN Barrier claimed() const { return full(turn - 1); }

  // For the others: the next slot, once it is full; and the end of the oldest.
  TA_FN u32 take() {
    full(turn).template wait<TRAPS>(turn / SLOTS % 2);
    return FIRST + turn++ % SLOTS * BYTES;
  }
  TA_FN void release() {
    if constexpr (ASYNC) __syncwarp();
    const u32 lane = threadIdx.x % 32;
    if constexpr (BLOCKS == 1) {
      if (!ASYNC || lane == 0) empty(released).arrive();
    } else if (lane < BLOCKS) {
      empty(released).arrive(lane);
    }
    ++released;
  }

  // A ring of numbers.
  TA_FN void send(int number) {
    const u32 at = claim();
    if (threadIdx.x % 32 != 0) return;
    *in_shared<int>(at) = number;
    claimed().arrive();
  }
  TA_FN int receive() {
    const int number = __shfl_sync(~0U, *in_shared<u32>(take()), 0);
    release();
    return number;
  }
};

// helper: MatrixWords
// As in codegen/plan/plan.h.
struct MatrixWords {
  const u8* address;
  u64 item_bytes, sizes[3], strides[2], box_lines, unused[8];
};

// helper: TensorMap
#ifdef TARRY_EMULATOR
using TensorMap = MatrixWords;
#else
struct alignas(128) TensorMap {
  u64 opaque[16];
};
#endif

// helper: copy_box
// One thread starts the copy of a box, with zeros beyond the edges, to each of
// the cluster's BLOCKS.
template <int BLOCKS>
TA_FN void copy_box(u32 at, const TensorMap& map, int x, int y, int z,
                    Barrier landed) {
#ifdef TARRY_EMULATOR
  for (int rank = 0; rank < BLOCKS; ++rank) {
    u8* memory = BLOCKS == 1 ? tile_memory : cluster_peer(tile_memory, rank);
    emulated_copy_box(memory, at, &map, x, y, z);
    emulated_barrier_count(memory + landed.at, 0, -128 * (int)map.box_lines);
  }
#else
  if constexpr (BLOCKS == 1) {
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::"
        "bytes [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(shared_address(at)),
        "l"(&map), "r"(x), "r"(y), "r"(z), "r"(shared_address(landed.at))
        : "memory");
  } else {
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::"
        "bytes.multicast::cluster [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(
            shared_address(at)),
        "l"(&map), "r"(x), "r"(y), "r"(z), "r"(shared_address(landed.at)),
        "h"((u16)((1 << BLOCKS) - 1))
        : "memory");
  }
#endif
}

// helper: copy_lines
// The same by a whole warp, where there is no copy engine.
template <int LINES>
TA_FN void copy_lines(u32 at, const MatrixWords& from, int x, int y, int z) {
  const u32 lane = threadIdx.x % 32;
  const i64 first = x * from.item_bytes + lane % 8 * 16;
  const i64 left = from.sizes[0] * from.item_bytes - first;
  const u32 width = left < 0 ? 0 : left < 16 ? left : 16;
  const i64 lines = from.sizes[1] - y;
  i64 offset = first + (y + lane / 8) * from.strides[0] + z * from.strides[1];
#pragma unroll 4
  for (int line = lane / 8; line < LINES; line += 4) {
    const u32 bytes = line < lines ? width : 0;
    const u8* source = from.address + (bytes == 0 ? 0 : offset);
    const u32 to = swizzled(at + line * 128 + lane % 8 * 16);
    offset += 4 * from.strides[0];
#ifdef TARRY_EMULATOR
    for (u32 i = 0; i < 16; ++i)
      tile_memory[to + i] = i < bytes ? source[i] : 0;
#else
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                     shared_address(to)),
                 "l"(source), "r"(bytes)
                 : "memory");
#endif
  }
}

// helper: keep_registers
// Moves registers from the loading warpgroup to those that compute.
template <int COUNT, bool MORE>
TA_FN void keep_registers() {
#ifndef TARRY_EMULATOR
  if constexpr (MORE) {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(COUNT));
  } else {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(COUNT));
  }
#endif
}

// helper: Raster
// Numbers a grid in bands that are `band` wide, so that the items that run
// together share what they read.
struct Raster {
  int across, along;
  TA_FN Raster(u32 item, u32 width, u32 length, u32 band) {
    const u32 first = item / (band * length) * band;
    const u32 rest = item - first * length;
    const u32 own = lesser(band, width - first);
    along = rest / own;
    across = first + rest - along * own;
  }
};

// helper: next_item
// Each item that ends fetches one, so the counter comes back to zero.
TA_FN int next_item(u32* counter, u32 items) {
  u32 taken = 0;
  if (threadIdx.x % 32 == 0) taken = atomicInc(counter, items - 1);
  return gridDim.x + __shfl_sync(~0U, taken, 0);
}

// helper: LiveTiles
// A warp's walk over the tiles from `first` to `end` whose state is not 0.
struct LiveTiles {
  const u8* states;
  int first, end;
  u32 live = 0, partial = 0;

  // Twice the tile's number, plus 1 if its state is 1. After the last, -1.
  TA_FN int next() {
    for (; live == 0; first += 32) {
      if (first >= end) return -1;
      const int own = first + threadIdx.x % 32;
      const u32 state = own < end ? states[own] : 0;
      live = __ballot_sync(~0U, state != 0);
      partial = __ballot_sync(~0U, state == 1);
    }
    const int bit = __ffs(live) - 1;
    live &= live - 1;
    return 2 * (first - 32 + bit) + (partial >> bit & 1);
  }
};
