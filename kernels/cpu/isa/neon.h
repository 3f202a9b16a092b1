/* These are the operations of vector.h in NEON, which every 64-bit Arm processor has. */
#ifndef CELLS_CPU_ISA_NEON_H
#define CELLS_CPU_ISA_NEON_H

#include "kernels/cpu/isa/generic.h"

#include <arm_neon.h>

static inline floats fmadd(floats a, floats b, floats c)
{
    return vfmaq_f32(c, a, b);
}

static inline floats fnmadd(floats a, floats b, floats c)
{
    return vfmsq_f32(c, a, b);
}

static inline floats max_floats(floats a, floats b)
{
    return vmaxnmq_f32(a, b);
}

static inline ints min_ints(ints a, ints b)
{
    return vminq_s32(a, b);
}

static inline ints max_ints(ints a, ints b)
{
    return vmaxq_s32(a, b);
}

/* NEON has no instruction that gathers signs. Each lane therefore keeps bits of its own, and one
 * sum across the lanes joins those of several vectors. */
typedef ints step_signs;

static inline step_signs signs_from(int bit, floats a)
{
    return (ints)a >> 31 & (ints){1, 2, 4, 8} << bit;
}

static inline unsigned mask_of(step_signs signs)
{
    return vaddvq_u32((uint32x4_t)signs);
}

static inline unsigned sign_mask(floats a)
{
    return mask_of(signs_from(0, a));
}

static inline int population(unsigned mask)
{
    return __builtin_popcount(mask);
}

static inline ints compress(ints a, unsigned mask)
{
    enum { /* These are the numbers of each lane's four bytes. */
        L0 = 0x03020100,
        L1 = 0x07060504,
        L2 = 0x0B0A0908,
        L3 = 0x0F0E0D0C
    };
    static const ints bytes_of[16] = {{0},      {L0},         {L1},         {L0, L1},
                                      {L2},     {L0, L2},     {L1, L2},     {L0, L1, L2},
                                      {L3},     {L0, L3},     {L1, L3},     {L0, L1, L3},
                                      {L2, L3}, {L0, L2, L3}, {L1, L2, L3}, {L0, L1, L2, L3}};
    return (ints)vqtbl1q_u8((uint8x16_t)a, (uint8x16_t)bytes_of[mask]);
}

static inline point_lanes load_points(const cells_point *from)
{
    const int32x4x4_t lanes = vld4q_s32((const int32_t *)from);
    return (point_lanes){{lanes.val[0], lanes.val[1], lanes.val[2]}, lanes.val[3]};
}

#endif
