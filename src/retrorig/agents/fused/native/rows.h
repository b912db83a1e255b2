/* Kernels that take one row at a time. Each comment begins with the operands. */

/* (out) */
static void clear(const Matrix *m, int flags) {
    for (int i = 0; i < m[0].rows; i++) memset(ROW(m[0], i), 0, m[0].columns * sizeof(float));
}

/* (out, from), whose columns need not be adjacent. */
static void copy(const Matrix *m, int flags) {
    const Matrix out = m[0], from = m[1];
    for (int i = 0; i < out.rows; i++) {
        float *to = ROW(out, i);
        const float *row = ROW(from, i);
        for (int j = 0; j < out.columns; j++) to[out.column[j]] = row[from.column[j]];
    }
}

INLINE void sum_vectors(const Matrix out, const Matrix terms, int flags, int j, int width) {
    for (int i = 0; i < out.rows; i++) {
        Narrow *to = (Narrow *)(ROW(out, i) + j), total[4] = {0};
        const float *row = ROW(terms, i) + j;
        int k = 0;
        do {
            const Narrow *term = (const Narrow *)(row + terms.column[k]);
            UNROLLED for (int x = 0; x < width; x++) total[x] += term[x];
        } while (++k < terms.columns);
        UNROLLED for (int x = 0; x < width; x++) {
            if (flags & ADD) total[x] += to[x];
            to[x] = total[x];
        }
    }
}

/* (out, terms). The element (i, k) of `terms` is where the kth term of out's row i begins. */
static void sum(const Matrix *m, int flags) {
    const Matrix out = m[0], terms = m[1];
    int j = 0;
    for (; j + 4 * NARROW <= out.columns; j += 4 * NARROW) sum_vectors(out, terms, flags, j, 4);
    int left = (out.columns - j) / NARROW;
    if (left == 3) sum_vectors(out, terms, flags, j, 3);
    if (left == 2) sum_vectors(out, terms, flags, j, 2);
    if (left == 1) sum_vectors(out, terms, flags, j, 1);
    for (j += left * NARROW; j < out.columns; j++)
        for (int i = 0; i < out.rows; i++) {
            float total = flags & ADD ? ROW(out, i)[j] : 0;
            for (int k = 0; k < terms.columns; k++) total += ROW(terms, i)[terms.column[k] + j];
            ROW(out, i)[j] = total;
        }
}

/* (gradient, output) */
static void relu_backward(const Matrix *m, int flags) {
    for (int i = 0, count = m[0].columns; i < m[0].rows; i++) {
        float *gradient = ROW(m[0], i);
        const float *output = ROW(m[1], i);
        int j = 0;
        for (; j + NARROW <= count; j += NARROW) {
            Narrow *own = (Narrow *)(gradient + j);
            *own = ZEROED_WHERE(*(const Narrow *)(output + j) <= 0, *own);
        }
        for (; j < count; j++) gradient[j] = output[j] <= 0 ? 0 : gradient[j];
    }
}

/* (out, x, weight, bias, inverse_spread). ReLU follows, and x is left normalised. */
static void layer_norm(const Matrix *m, int flags) {
    const float *weight = m[2].data, *bias = m[3].data;
    for (int i = 0, count = m[0].columns; i < m[0].rows; i++) {
        float *out = ROW(m[0], i), *x = ROW(m[1], i), total = 0, squares = 0;
        _Pragma("omp simd reduction(+:total)") for (int j = 0; j < count; j++) total += x[j];
        float mean = total / count;
        _Pragma("omp simd reduction(+:squares)") for (int j = 0; j < count; j++)
            squares += (x[j] - mean) * (x[j] - mean);
        float inverse = *ROW(m[4], i) = 1 / sqrtf(squares / count + 1e-5f);
        VECTORISED for (int j = 0; j < count; j++) {
            x[j] = (x[j] - mean) * inverse;
            out[j] = rectified(x[j] * weight[j] + bias[j]);
        }
    }
}

/* (x_gradient, out_gradient, normalised, weight, inverse_spread). `normalised` is left holding
   each row's part of the weight's gradient. */
static void layer_norm_backward(const Matrix *m, int flags) {
    const float *weight = m[3].data;
    for (int i = 0, count = m[0].columns; i < m[0].rows; i++) {
        float *to = ROW(m[0], i), *x = ROW(m[2], i), total = 0, along = 0;
        const float *gradient = ROW(m[1], i), inverse = *ROW(m[4], i);
        _Pragma("omp simd reduction(+:total, along)") for (int j = 0; j < count; j++) {
            total += gradient[j] * weight[j];
            along += gradient[j] * weight[j] * x[j];
        }
        total /= count;
        along /= count;
        VECTORISED for (int j = 0; j < count; j++) {
            to[j] += (gradient[j] * weight[j] - total - x[j] * along) * inverse;
            x[j] *= gradient[j];
        }
    }
}

/* expf to within 2 parts in 10 million, in a form that compilers vectorise. */
INLINE float exponential(float x) {
    x = x < -87 ? -87 : x;
    x = x > 87 ? 87 : x;
    const float rounder = 12582912; /* Adding 1.5 * 2^23 leaves a whole number in the low bits. */
    union { float number; uint32_t bits; } power = {x * 1.44269504f + rounder};
    float n = power.number - rounder, r = x - n * 0.693359375f + n * 2.12194440e-4f;
    power.bits = (power.bits + 127) << 23;
    float tail = 1 / 24.f + r * (1 / 120.f + r * (1 / 720.f));
    return power.number * (1 + r * (1 + r * (0.5f + r * (1 / 6.f + r * tail))));
}

INLINE float sigmoid(float x) { return 1 / (1 + exponential(-x)); }
INLINE float hyperbolic_tangent(float x) { return 2 * sigmoid(2 * x) - 1; }

/* (state, earlier_state, gates, active). A state is the hidden vector and then the cell's.
   The gates, in PyTorch's order, are left activated. A row that is not active keeps its state. */
static void lstm_cell(const Matrix *m, int flags) {
    for (int i = 0, n = m[0].columns / 2; i < m[0].rows; i++) {
        float *state = ROW(m[0], i), *gates = ROW(m[2], i);
        const float *earlier = ROW(m[1], i);
        if (!*ROW(m[3], i)) {
            memcpy(state, earlier, 2 * n * sizeof(float));
            continue;
        }
        VECTORISED for (int j = 0; j < n; j++) {
            float in = gates[j] = sigmoid(gates[j]);
            float forget = gates[n + j] = sigmoid(gates[n + j]);
            float news = gates[2 * n + j] = hyperbolic_tangent(gates[2 * n + j]);
            float out = gates[3 * n + j] = sigmoid(gates[3 * n + j]);
            state[n + j] = forget * earlier[n + j] + in * news;
            state[j] = out * hyperbolic_tangent(state[n + j]);
        }
    }
}

/* (gates_gradient, earlier_gradient, state_gradient, state, earlier_state, gates) */
static void lstm_cell_backward(const Matrix *m, int flags) {
    for (int i = 0, n = m[0].columns / 4; i < m[0].rows; i++) {
        float *to = ROW(m[0], i), *to_earlier = ROW(m[1], i);
        const float *gradient = ROW(m[2], i), *state = ROW(m[3], i);
        const float *earlier = ROW(m[4], i), *gates = ROW(m[5], i);
        VECTORISED for (int j = 0; j < n; j++) {
            float in = gates[j], forget = gates[n + j];
            float news = gates[2 * n + j], out = gates[3 * n + j];
            float shown = hyperbolic_tangent(state[n + j]);
            float cell = gradient[n + j] + gradient[j] * out * (1 - shown * shown);
            to[j] = cell * news * in * (1 - in);
            to[n + j] = cell * earlier[n + j] * forget * (1 - forget);
            to[2 * n + j] = cell * in * (1 - news * news);
            to[3 * n + j] = gradient[j] * shown * out * (1 - out);
            to_earlier[n + j] = cell * forget;
        }
    }
}

/* (means, logits, values). Each mean is softmax(logits) @ values. */
static void histogram_means(const Matrix *m, int flags) {
    const float *values = m[2].data;
    for (int i = 0, count = m[1].columns; i < m[1].rows; i++) {
        const float *logits = ROW(m[1], i);
        float most = logits[0], total = 0, weighted = 0;
        _Pragma("omp simd reduction(max:most)") for (int j = 0; j < count; j++)
            most = logits[j] > most ? logits[j] : most;
        _Pragma("omp simd reduction(+:total, weighted)") for (int j = 0; j < count; j++) {
            float share = exponential(logits[j] - most);
            total += share;
            weighted += share * values[j];
        }
        *ROW(m[0], i) = weighted / total;
    }
}

/* (total, x) */
static void sum_squares(const Matrix *m, int flags) {
    Wide sums[4] = {0};
    float rest = 0;
    for (int i = 0; i < m[1].rows; i++) {
        const float *x = ROW(m[1], i);
        int j = 0;
        for (; j + 4 * LANES <= m[1].columns; j += 4 * LANES)
            UNROLLED for (int k = 0; k < 4; k++)
                sums[k] += ((const Wide *)(x + j))[k] * ((const Wide *)(x + j))[k];
        for (; j < m[1].columns; j++) rest += x[j] * x[j];
    }
    Quad parts = totals(sums);
    *m[0].data = parts[0] + parts[1] + parts[2] + parts[3] + rest;
}

typedef struct {
    float max_norm, kept, step_size, beta1_rest, beta2_rest, inverse_root, epsilon, average_share;
} AdamSettings;

/* (weights, gradient, mean, square, average, settings, squares), each one row. It clips by the
   norm that `squares` add up to, takes AdamW's step, and moves the average, if there is one. */
static void adamw(const Matrix *m, int flags) {
    float *weights = m[0].data, *mean = m[2].data, *square = m[3].data, *average = m[4].data;
    const float *gradient = m[1].data;
    const int count = m[0].columns;
    AdamSettings s;
    memcpy(&s, m[5].data, sizeof s);
    float squares = 0;
    _Pragma("omp simd reduction(+:squares)") for (int i = 0; i < m[6].columns; i++)
        squares += m[6].data[i];
    float clip = s.max_norm ? s.max_norm / (sqrtf(squares) + 1e-6f) : 1;
    clip = clip > 1 ? 1 : clip;
    VECTORISED for (int j = 0; j < count; j++) {
        float g = gradient[j] * clip;
        mean[j] += s.beta1_rest * (g - mean[j]);
        square[j] += s.beta2_rest * (g * g - square[j]);
        float spread = sqrtf(square[j]) * s.inverse_root + s.epsilon;
        weights[j] = weights[j] * s.kept - s.step_size * mean[j] / spread;
    }
    if (average) {
        VECTORISED for (int j = 0; j < count; j++)
            average[j] += s.average_share * (weights[j] - average[j]);
    }
}
