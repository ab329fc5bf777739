// The matrix units' instructions: which element of a tile each lane holds in each register.
#ifndef TK_SIM_MATRIX_H
#define TK_SIM_MATRIX_H

typedef struct {
  int row, column;
} sim_cell;

typedef struct sim_tile_shape sim_tile_shape;
typedef sim_cell sim_layout(const sim_tile_shape *shape, int lane, int element);

// D = A B + C, where A is m by k and B is k by n. D is laid out like C.
struct sim_tile_shape {
  int m, n, k, lanes;
  sim_layout *a, *b, *c;
};

extern const sim_tile_shape sim_mma_m16n8k8, sim_mma_m16n8k16, sim_mfma_16x16x16, sim_mfma_32x32x8;
extern const sim_tile_shape sim_mfma_16x16x4, sim_mma_m16n8k32;

#endif
