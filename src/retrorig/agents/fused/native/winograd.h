/* The transforms of Winograd's F(4x4, 3x3) (Lavin and Gray 2016), and their transposes. Between
   them, a 3x3 convolution takes 36 products for a tile of 4x4 cells, in place of 144.

   The operands are (tiles, map, bias). `map` is one picture, (height, width * channels), with a
   border of zeros implied. `tiles` is (36, channels) for the first tile, and the others follow. */

/* Each works in place on six vectors that are `s` apart. */
INLINE void to_points(Narrow *v, int s) {
    Narrow a = v[4 * s] - 4 * v[2 * s], b = v[3 * s] - 4 * v[s];
    Narrow c = v[4 * s] - v[2 * s], d = v[3 * s] - v[s];
    v[0] = 4 * v[0] - 5 * v[2 * s] + v[4 * s];
    v[5 * s] = 4 * v[s] - 5 * v[3 * s] + v[5 * s];
    v[s] = a + b;
    v[2 * s] = a - b;
    v[3 * s] = c + 2 * d;
    v[4 * s] = c - 2 * d;
}

INLINE void to_points_backward(Narrow *v, int s) {
    Narrow a = v[s] + v[2 * s], b = v[s] - v[2 * s];
    Narrow c = v[3 * s] + v[4 * s], d = v[3 * s] - v[4 * s];
    v[s] = 4 * (v[5 * s] - b) - 2 * d;
    v[2 * s] = -5 * v[0] - 4 * a - c;
    v[3 * s] = b + 2 * d - 5 * v[5 * s];
    v[4 * s] = v[0] + a + c;
    v[0] = 4 * v[0];
}

INLINE void from_points(Narrow *v, int s) {
    Narrow a = v[s] + v[2 * s], b = v[s] - v[2 * s];
    Narrow c = v[3 * s] + v[4 * s], d = v[3 * s] - v[4 * s];
    v[0] = v[0] + a + c;
    v[s] = b + 2 * d;
    v[2 * s] = a + 4 * c;
    v[3 * s] = b + 8 * d + v[5 * s];
}

INLINE void from_points_backward(Narrow *v, int s) {
    Narrow a = v[0] + v[2 * s], b = v[s] + v[3 * s];
    Narrow c = v[0] + 4 * v[2 * s], d = 2 * v[s] + 8 * v[3 * s];
    v[5 * s] = v[3 * s];
    v[s] = a + b;
    v[2 * s] = a - b;
    v[3 * s] = c + d;
    v[4 * s] = c - d;
}

typedef void Transform(Narrow *, int);

/* Transform squares of `size` cells, which begin every 4 cells, into tiles. */
INLINE void gather_tiles(const Matrix *m, int size, Transform transform) {
    const Matrix tiles = m[0], map = m[1];
    int channels = tiles.columns, width = map.columns / channels, border = (size - 4) / 2;
    long point_step = tiles.row[1];
    float *tile = tiles.data;
    for (int top = -border; top + border < map.rows; top += 4)
        for (int left = -border; left + border < width; left += 4, tile += channels)
            for (int c = 0; c < channels; c += NARROW) {
                Narrow v[36];
                UNROLLED for (int y = 0; y < size; y++) {
                    if ((unsigned)(top + y) >= (unsigned)map.rows) {
                        UNROLLED for (int x = 0; x < 6; x++) v[6 * y + x] = (Narrow){0};
                        continue;
                    }
                    const float *row = ROW(map, top + y) + c;
                    UNROLLED for (int x = 0; x < size; x++) {
                        v[6 * y + x] = (Narrow){0};
                        if ((unsigned)(left + x) < (unsigned)width)
                            v[6 * y + x] = *(const Narrow *)(row + (left + x) * channels);
                    }
                    transform(v + 6 * y, 1);
                }
                UNROLLED for (int x = 0; x < 6; x++) {
                    transform(v + x, 6);
                    UNROLLED for (int y = 0; y < 6; y++)
                        *(Narrow *)(tile + (6 * y + x) * point_step + c) = v[6 * y + x];
                }
            }
}

/* The other way. Squares of 6 overlap, and are added to the map; those of 4 get bias and ReLU. */
INLINE void scatter_tiles(const Matrix *m, int size, Transform transform) {
    const Matrix tiles = m[0], map = m[1];
    int channels = tiles.columns, width = map.columns / channels, border = (size - 4) / 2;
    long point_step = tiles.row[1];
    const float *tile = tiles.data;
    for (int top = -border; top + border < map.rows; top += 4)
        for (int left = -border; left + border < width; left += 4, tile += channels)
            for (int c = 0; c < channels; c += NARROW) {
                Narrow v[36];
                UNROLLED for (int x = 0; x < 6; x++) {
                    UNROLLED for (int y = 0; y < 6; y++)
                        v[6 * y + x] = *(const Narrow *)(tile + (6 * y + x) * point_step + c);
                    transform(v + x, 6);
                }
                UNROLLED for (int y = 0; y < size; y++) {
                    if ((unsigned)(top + y) >= (unsigned)map.rows) continue;
                    float *row = ROW(map, top + y) + c;
                    transform(v + 6 * y, 1);
                    UNROLLED for (int x = 0; x < size; x++) {
                        if ((unsigned)(left + x) >= (unsigned)width) continue;
                        Narrow *to = (Narrow *)(row + (left + x) * channels);
                        if (size == 4) *to = RECTIFIED(v[6 * y + x] + *(Narrow *)(m[2].data + c));
                        else *to += v[6 * y + x];
                    }
                }
            }
}

static void input_tiles(const Matrix *m, int flags) { gather_tiles(m, 6, to_points); }
static void output_tiles(const Matrix *m, int flags) { scatter_tiles(m, 4, from_points); }

static void input_tiles_backward(const Matrix *m, int flags) {
    scatter_tiles(m, 6, to_points_backward);
}

static void output_tiles_backward(const Matrix *m, int flags) {
    gather_tiles(m, 4, from_points_backward);
}
