/* Matrix products. Their operands are (out, a, b, bias), and the bias may be absent. */

/* One tile of `out` stays in registers while the products are summed. Rows of `out` may overlap,
   as the windows of a convolution do, so each is added to memory before the next is read. */
#define DEFINE_PANEL(name, Vector, rectify)                                                       \
    INLINE void name##_tile(const Matrix *m, int flags, int i, int j, int height, int width) {    \
        const Matrix out = m[0], a = m[1], b = m[2];                                              \
        const float *rows[8], *panel = b.data + j;                                                \
        Vector sums[8][3];                                                                        \
        UNROLLED for (int y = 0; y < height; y++) {                                               \
            rows[y] = ROW(a, i + y);                                                              \
            UNROLLED for (int x = 0; x < width; x++)                                              \
                sums[y][x] = m[3].data ? ((const Vector *)(m[3].data + j))[x] : (Vector){0};      \
        }                                                                                         \
        int k = 0;                                                                                \
        do {                                                                                      \
            const Vector *right = (const Vector *)(panel + b.row[k]);                             \
            long column = a.column[k];                                                            \
            UNROLLED for (int y = 0; y < height; y++)                                             \
                UNROLLED for (int x = 0; x < width; x++) sums[y][x] += rows[y][column] * right[x];\
        } while (++k < b.rows);                                                                   \
        UNROLLED for (int y = 0; y < height; y++) {                                               \
            Vector *to = (Vector *)(ROW(out, i + y) + j);                                         \
            UNROLLED for (int x = 0; x < width; x++) {                                            \
                if (flags & ADD) sums[y][x] += to[x];                                             \
                if (flags & RELU) sums[y][x] = rectify(sums[y][x]);                               \
                to[x] = sums[y][x];                                                               \
            }                                                                                     \
        }                                                                                         \
    }                                                                                             \
    INLINE void name##_rows(const Matrix *m, int flags, int j, int height, int width) {           \
        int i = 0, rows = m[0].rows;                                                              \
        for (; rows - i >= height && (height != 6 || rows - i != 8); i += height)                 \
            name##_tile(m, flags, i, j, height, width);                                           \
        for (; rows - i >= 4; i += 4) name##_tile(m, flags, i, j, 4, width);                      \
        for (; rows - i >= 2; i += 2) name##_tile(m, flags, i, j, 2, width);                      \
        if (i < rows) name##_tile(m, flags, i, j, 1, width);                                      \
    }                                                                                             \
    /* Fill up to three vectors' columns from column j on, and return how many columns that is. */\
    static int name(const Matrix *m, int flags, int j) {                                          \
        int lanes = sizeof(Vector) / sizeof(float), left = (m[0].columns - j) / lanes;            \
        if (left == 1) return name##_rows(m, flags, j, 8, 1), lanes;                              \
        if (left == 3) return name##_rows(m, flags, j, 4, 3), 3 * lanes;                          \
        return name##_rows(m, flags, j, 6, 2), 2 * lanes;                                         \
    }

DEFINE_PANEL(wide_panel, Wide, RECTIFIED)
DEFINE_PANEL(narrow_panel, Narrow, RECTIFIED)
DEFINE_PANEL(scalar_panel, float, rectified)

/* out = a @ b + bias. The columns of `a` need not be adjacent. */
static void matmul(const Matrix *m, int flags) {
    for (int j = 0, left; (left = m[0].columns - j);) {
        if (left >= 2 * LANES || left == LANES) j += wide_panel(m, flags, j);
        else if (left >= NARROW) j += narrow_panel(m, flags, j);
        else j += scalar_panel(m, flags, j);
    }
}

/* Add some rows of `b`, each times its factor, to a row of `out`. */
INLINE void add_rows(float *out, const Matrix b, const int *rows, const float *factors, int count) {
    int j = 0;
    for (; j + 8 * LANES <= b.columns; j += 8 * LANES) {
        Wide *to = (Wide *)(out + j), sums[8];
        UNROLLED for (int x = 0; x < 8; x++) sums[x] = to[x];
        for (int k = 0; k < count; k++)
            UNROLLED for (int x = 0; x < 8; x++)
                sums[x] += factors[k] * ((const Wide *)(ROW(b, rows[k]) + j))[x];
        UNROLLED for (int x = 0; x < 8; x++) to[x] = sums[x];
    }
    for (int k = 0; k < count && j < b.columns; k++) {
        const float *row = ROW(b, rows[k]), factor = factors[k];
        VECTORISED for (int rest = j; rest < b.columns; rest++) out[rest] += factor * row[rest];
    }
}

/* out = a @ b, where `a` is mostly zeros. Its columns need not be adjacent. */
static void sparse_matmul(const Matrix *m, int flags) {
    enum { MOST = 64 };
    const Matrix a = m[1];
    for (int i = 0; i < a.rows; i++) {
        const float *left = ROW(a, i);
        float *out = ROW(m[0], i), factors[MOST];
        if (!(flags & ADD)) memset(out, 0, m[0].columns * sizeof(float));
        for (int k = 0; k < a.columns;) {
            int rows[MOST], count = 0;
            for (; k < a.columns && count < MOST; k++) {
                if (left[a.column[k]] == 0) continue;
                factors[count] = left[a.column[k]];
                rows[count++] = k;
            }
            add_rows(out, m[2], rows, factors, count);
        }
    }
}

INLINE Quad folded(Wide sums) {
    union { Wide whole; Quad parts[LANES / 4]; } split = {sums};
    UNROLLED for (int part = 1; part < LANES / 4; part++) split.parts[0] += split.parts[part];
    return split.parts[0];
}

/* The total of each of four vectors. */
INLINE Quad totals(const Wide sums[4]) {
    Quad a = folded(sums[0]), b = folded(sums[1]), c = folded(sums[2]), d = folded(sums[3]);
    Quad ab = (Quad){a[0], b[0], a[1], b[1]} + (Quad){a[2], b[2], a[3], b[3]};
    Quad cd = (Quad){c[0], d[0], c[1], d[1]} + (Quad){c[2], d[2], c[3], d[3]};
    return (Quad){ab[0], ab[1], cd[0], cd[1]} + (Quad){ab[2], ab[3], cd[2], cd[3]};
}

/* `height` rows of `a` with four rows of `b`. `coming` is a row of `b` to fetch meanwhile. */
INLINE void dots_tile(const Matrix *m, int flags, int i, int j, int height, const float *coming) {
    const Matrix out = m[0], a = m[1], b = m[2];
    const float *left[3], *right[4];
    int width = b.rows - j < 4 ? b.rows - j : 4, k = 0;
    Wide sums[3][4] = {0};
    UNROLLED for (int y = 0; y < height; y++) left[y] = ROW(a, i + y);
    UNROLLED for (int x = 0; x < 4; x++) right[x] = ROW(b, x < width ? j + x : j);
    for (; k + LANES <= a.columns; k += LANES) {
        __builtin_prefetch(coming + k, 0, 2);
        UNROLLED for (int x = 0; x < 4; x++)
            UNROLLED for (int y = 0; y < height; y++)
                sums[y][x] += *(const Wide *)(left[y] + k) * *(const Wide *)(right[x] + k);
    }
    UNROLLED for (int y = 0; y < height; y++) {
        Quad found = totals(sums[y]);
        for (int rest = k; rest < a.columns; rest++)
            found += left[y][rest] *
                     (Quad){right[0][rest], right[1][rest], right[2][rest], right[3][rest]};
        float *to = ROW(out, i + y) + j;
        if (width == 4) {
            if (m[3].data) found += *(const Quad *)(m[3].data + j);
            if (flags & ADD) found += *(Quad *)to;
            if (flags & RELU) found = RECTIFIED(found);
            *(Quad *)to = found;
            continue;
        }
        for (int x = 0; x < width; x++) {
            float one = found[x] + (m[3].data ? m[3].data[j + x] : 0) + (flags & ADD ? to[x] : 0);
            to[x] = flags & RELU ? rectified(one) : one;
        }
    }
}

/* out = a @ b.T + bias, which reads a linear layer's weights where PyTorch keeps them. */
static void dots(const Matrix *m, int flags) {
    for (int j = 0; j < m[2].rows; j += 4) {
        for (int i = 0, next = j + 4; i < m[0].rows; i += 3, next++) {
            const float *coming = ROW(m[2], next < j + 8 && next < m[2].rows ? next : j);
            if (m[0].rows - i >= 3) dots_tile(m, flags, i, j, 3, coming);
            else if (m[0].rows - i == 2) dots_tile(m, flags, i, j, 2, coming);
            else dots_tile(m, flags, i, j, 1, coming);
        }
    }
}
