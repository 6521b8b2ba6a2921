// Products on the tensor cores. A warp has 16 rows, and its thread t has the
// sums at row t / 4 + 8 * (i / 2 % 2) and column 8 * (i / 4) + 2 * (t % 4) + i
// % 2. A step takes 32 bytes of depth. Each kernel defines the `Instruction`s.

// helper: Tile
// Boxes of LINES lines in shared memory. If DEEP, the lines run along the
// depth.
template <int LINES, bool DEEP>
struct Tile {
  static constexpr int kBox = LINES * 128;
  static constexpr bool kDeep = DEEP;
  u32 at;

  static constexpr TA_FN u32 step(int s) {
    return DEEP ? s / 4 * kBox + s % 4 * 32 : s * 2048;
  }
  // The 64 rows of one warpgroup.
  TA_FN Tile of_group(u32 group) const {
    return {at + group * (DEEP ? 64 * 128 : kBox)};
  }
  // The low word of a descriptor. The high one is the same for all.
  TA_FN u32 describe(int s) const {
    return (shared_address(at) >> 4 & 0x3fff) + (step(s) >> 4) +
           ((DEEP ? 1 : kBox >> 4) << 16);
  }
};

// helper: Fragments
// A left factor in registers: four words for each step.
struct Fragments {
  const u32* words;
  TA_FN const u32* describe(int s) const { return words + 4 * s; }
};

// helper: pin
// Keeps the compiler from moving their uses across a fence or a wait.
template <int N, typename T>
TA_FN void pin(T (&registers)[N]) {
#ifndef TARRY_EMULATOR
#pragma unroll
  for (int i = 0; i < N; ++i) {
    if constexpr ((T)0.5 != 0) {
      asm volatile("" : "+f"(registers[i])::"memory");
    } else {
      asm volatile("" : "+r"(registers[i])::"memory");
    }
  }
#endif
}

// helper: start_products
TA_FN void start_products() {
#ifndef TARRY_EMULATOR
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#endif
}

// helper: commit_products
TA_FN void commit_products() {
#ifdef TARRY_EMULATOR
  emulated_wgmma_commit();
#else
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
#endif
}

// helper: await_products
// Until only the latest PENDING commits are unfinished. The branch is never
// taken. It ends the basic block, since ptxas 13.0 merges conversions to f16
// and puts them at the start of theirs, before the wait.
template <int PENDING>
TA_FN void await_products() {
#ifdef TARRY_EMULATOR
  emulated_wgmma_wait(PENDING);
#else
  asm volatile(
      "{.reg .pred never; .reg .b32 n; mov.u32 n, %%nctaid.y; setp.eq.u32 "
      "never, n, 2;"
      "again: wgmma.wait_group.sync.aligned %0; @never bra.uni again;}" ::"n"(
          PENDING)
      : "memory");
#endif
}

// helper: multiply_async
// By a warpgroup. Unless it `adds`, the sums start from zero.
template <typename Instruction, int STEPS, typename T, typename Left,
          typename Right>
TA_FN void multiply_async(T* sums, Left left, Right right, bool adds) {
#pragma unroll
  for (int s = 0; s < STEPS; ++s)
    Instruction::run(sums, left.describe(s), right.describe(s), adds || s > 0);
}

// helper: multiply_in_warp
// Each eight lanes give the lines of one 8 x 8 matrix.
template <bool TRANSPOSED>
TA_FN void load_matrices(u32* to, u32 at) {
#ifdef TARRY_EMULATOR
  emulated_load_matrices(to, in_shared<u8>(swizzled(at)), TRANSPOSED);
#else
  if constexpr (TRANSPOSED) {
    asm volatile(
        "ldmatrix.sync.aligned.x4.trans.m8n8.shared.b16 {%0, %1, %2, %3}, [%4];"
        : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
        : "r"(shared_address(swizzled(at))));
  } else {
    asm volatile(
        "ldmatrix.sync.aligned.x4.m8n8.shared.b16 {%0, %1, %2, %3}, [%4];"
        : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
        : "r"(shared_address(swizzled(at))));
  }
#endif
}

// The lane's line among the 16 rows or columns from `first`, for the half of a
// step that starts at `deep` * 16 bytes.
template <typename Tile>
TA_FN void load_step(u32* to, Tile tile, int s, int first, int far, int deep) {
  const int line = threadIdx.x % 8;
  const int side = first + 8 * far;
  load_matrices<!Tile::kDeep>(
      to, tile.at + Tile::step(s) +
              (Tile::kDeep ? (side + line) * 128 + deep * 16
                           : first / 64 * Tile::kBox + (8 * deep + line) * 128 +
                                 side % 64 * 2));
}

template <int LINES, bool DEEP>
TA_FN void load_left(u32* to, Tile<LINES, DEEP> tile, int s) {
  const int thread = threadIdx.x;
  load_step(to, tile, s, thread / 32 % 4 * 16, thread / 8 % 2, thread / 16 % 2);
}
TA_FN void load_left(u32* to, Fragments left, int s) {
#pragma unroll
  for (int i = 0; i < 4; ++i) to[i] = left.describe(s)[i];
}

template <typename Instruction, int STEPS, typename T, typename Left,
          typename Right>
TA_FN void multiply_in_warp(T* sums, Left left, Right right, bool adds) {
#pragma unroll
  for (int i = 0; i < Instruction::kColumns / 2; ++i)
    sums[i] = adds ? sums[i] : 0;
#pragma unroll
  for (int s = 0; s < STEPS; ++s) {
    u32 a[4];
    load_left(a, left, s);
#pragma unroll
    for (int first = 0; first < Instruction::kColumns; first += 16) {
      u32 b[4];
      load_step(b, right, s, first, threadIdx.x / 16 % 2, threadIdx.x / 8 % 2);
      Instruction::run(sums + first / 2, a, b);
      Instruction::run(sums + first / 2 + 4, a, b + 2);
    }
  }
}

// helper: take_turn pass_turn
// Two warpgroups start their products in turn, so that one computes while the
// other's run. Only the timing depends on it.
TA_FN void take_turn(u32 group) {
#ifndef TARRY_EMULATOR
  asm volatile("bar.sync %0, 256;" ::"r"(1 + group) : "memory");
#endif
}
TA_FN void pass_turn(u32 group) {
#ifndef TARRY_EMULATOR
  asm volatile("bar.arrive %0, 256;" ::"r"(2 - group) : "memory");
#endif
}
