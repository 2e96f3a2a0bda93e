// The instructions are as the GNU assembler encodes them.

#include "exec/memory/aarch64.hpp"

#include <gtest/gtest.h>

namespace tensorvet {
namespace {

void expect_access(Fault::Access access, std::initializer_list<uint32_t> instructions) {
  for (const uint32_t instruction : instructions) {
    EXPECT_EQ(access_by_aarch64(instruction), access) << std::hex << instruction;
  }
}

TEST(Aarch64, LoadsRead) {
  const std::initializer_list<uint32_t> instructions = {
      0xF9400020,  // ldr x0, [x1]
      0x39401420,  // ldrb w0, [x1, #5]
      0xB8A27820,  // ldrsw x0, [x1, x2, lsl #2]
      0x789FE020,  // ldursh x0, [x1, #-2]
      0x3CC10420,  // ldr q0, [x1], #16
      0xBC626820,  // ldr s0, [x1, x2]
      0xAD400420,  // ldp q0, q1, [x1]
      0x69400820,  // ldpsw x0, x2, [x1]
      0x0D409020,  // ld1 {v0.s}[1], [x1]
      0x4CDF8820,  // ld2 {v0.4s, v1.4s}, [x1], #32
      0x4D40C820,  // ld1r {v0.4s}, [x1]
      0xC85FFC20,  // ldaxr x0, [x1]
      0xC87F8820,  // ldaxp x0, x2, [x1]
      0x88DFFC20,  // ldar w0, [x1]
      0xB8BFC020,  // ldapr w0, [x1]
      0x99404020,  // ldapur w0, [x1, #4]
      0x58000000,  // ldr x0, .
      0xA540A020,  // ld1w {z0.s}, p0/z, [x1]
      0x85414020,  // ld1w {z0.s}, p0/z, [x1, z1.s, sxtw]
      0xC5C1C020,  // ld1d {z0.d}, p0/z, [x1, z1.d]
  };
  expect_access(Fault::Access::kRead, instructions);
}

TEST(Aarch64, StoresAndAtomicsWrite) {
  const std::initializer_list<uint32_t> instructions = {
      0xF9000020,  // str x0, [x1]
      0x38226820,  // strb w0, [x1, x2]
      0x3D800020,  // str q0, [x1]
      0x3C9F0020,  // stur q0, [x1, #-16]
      0xA9BF7BFD,  // stp x29, x30, [sp, #-16]!
      0xAD000420,  // stp q0, q1, [x1]
      0x0D009020,  // st1 {v0.s}[1], [x1]
      0x4C000820,  // st4 {v0.4s-v3.4s}, [x1]
      0xC802FC20,  // stlxr w2, x0, [x1]
      0x889FFC20,  // stlr w0, [x1]
      0x99004020,  // stlur w0, [x1, #4]
      0x88E0FC22,  // casal w0, w2, [x1]
      0x4862FC24,  // caspal x2, x3, x4, x5, [x1]
      0xB8E00022,  // ldaddal w0, w2, [x1]
      0xF8E08022,  // swpal x0, x2, [x1]
      0xD50B7421,  // dc zva, x1
      0x19C24420,  // setm [x0]!, x1!, x2
      0xE540E020,  // st1w {z0.s}, p0, [x1]
  };
  expect_access(Fault::Access::kWrite, instructions);
}

TEST(Aarch64, OthersAreUnknown) {
  const std::initializer_list<uint32_t> instructions = {
      0x8B020020,  // add x0, x1, x2
      0xD63F0020,  // blr x1
      0xD4000001,  // svc #0
      0x4E22D420,  // fadd v0.4s, v1.4s, v2.4s
      0x65820020,  // fadd z0.s, z1.s, z2.s
      0x19410440,  // cpyfm [x0]!, [x1]!, x2!
  };
  expect_access(Fault::Access::kUnknown, instructions);
}

}  // namespace
}  // namespace tensorvet
