/* The losses of dqn/loss.py for one head, with their gradients. Change the two together. */

typedef struct {
    float action, next_row, reward, discount;
    float share;      /* Of the batch's loss. */
    float counted;    /* The same, without the importance weight. */
    float demo_value; /* It is minus infinity for a step of the agent's own. */
} Step;

typedef struct { float loss, value, error; } StepResult;

typedef struct {
    float advantage_learning, squashes, huber_delta, demo_margin, most_binned_value, blur;
} LossSettings;

#define SQUASH_SLOPE 1e-3f

static float squash(float value) {
    return copysignf(sqrtf(fabsf(value) + 1) - 1, value) + SQUASH_SLOPE * value;
}

static float true_value(float value, const LossSettings *s) {
    if (!s->squashes) return value;
    float shifted = fabsf(value) + 1 + SQUASH_SLOPE;
    float root = 2 * shifted / (1 + sqrtf(1 + 4 * SQUASH_SLOPE * shifted));
    return copysignf(root * root - 1, value);
}

/* Return the first action with the highest value, when all but `taken` get the margin. */
static int best_action(const float *values, int actions, int taken, float margin) {
    int best = 0;
    for (int a = 1; a < actions; a++)
        if (values[a] + margin * (a != taken) > values[best] + margin * (best != taken)) best = a;
    return best;
}

/* Fill `shares` with the softmax, and return the logarithm of its denominator. */
static float softmax(float *shares, const float *logits, int bins) {
    float most = logits[0], total = 0;
    for (int j = 0; j < bins; j++) most = logits[j] > most ? logits[j] : most;
    VECTORISED for (int j = 0; j < bins; j++) shares[j] = exponential(logits[j] - most);
    for (int j = 0; j < bins; j++) total += shares[j];
    for (int j = 0; j < bins; j++) shares[j] /= total;
    return most + logf(total);
}

static float cross_entropy(float *slopes, const float *logits, float target, const Matrix *edges,
                           const LossSettings *s) {
    const int bins = edges->columns - 1;
    const float most = s->most_binned_value, steepness = 0.70710678f / s->blur;
    const float at = asinhf(target > most ? most : target < -most ? -most : target);
    float below = erff((edges->data[0] - at) * steepness), loss = 0;
    const float whole = erff((edges->data[bins] - at) * steepness) - below;
    const float normaliser = softmax(slopes, logits, bins);
    for (int j = 0; j < bins; j++) {
        float above = erff((edges->data[j + 1] - at) * steepness), wanted = (above - below) / whole;
        loss += wanted * (normaliser - logits[j]);
        slopes[j] -= wanted;
        below = above;
    }
    return loss;
}

/* Add `slope` times the gradient of an action's value by its outputs. */
static void add_value_gradient(float *gradient, const float *logits, float value, float slope,
                               const Matrix *bin_values) {
    if (!bin_values->data) {
        *gradient += slope;
        return;
    }
    float shares[bin_values->columns];
    softmax(shares, logits, bin_values->columns);
    for (int j = 0; j < bin_values->columns; j++)
        gradient[j] += slope * shares[j] * (bin_values->data[j] - value);
}

/* (results, gradient, steps, outputs, values, choosers, targets, settings, edges, bin_values).
   A step's `next_row` is a row of `choosers` and `targets`. The last two are absent without bins. */
static void dqn_loss(const Matrix *m, int flags) {
    const int actions = m[4].columns, bins = m[3].columns / actions;
    LossSettings s;
    memcpy(&s, m[7].data, sizeof s);
    for (int i = 0; i < m[0].rows; i++) {
        Step step;
        memcpy(&step, ROW(m[2], i), sizeof step);
        const float *outputs = ROW(m[3], i), *values = ROW(m[4], i);
        const int taken = step.action, next = step.next_row;
        const int chosen = best_action(ROW(m[5], next), actions, 0, 0);
        const float best = true_value(values[best_action(values, actions, 0, 0)], &s);
        float target = step.reward + step.discount * true_value(ROW(m[6], next)[chosen], &s);
        target -= s.advantage_learning * (best - true_value(values[taken], &s));
        target = s.squashes ? squash(target) : target;

        float *gradient = memset(ROW(m[1], i), 0, actions * bins * sizeof(float));
        float *slopes = gradient + taken * bins, error = values[taken] - target, loss;
        if (m[8].data) {
            loss = cross_entropy(slopes, outputs + taken * bins, target, &m[8], &s);
        } else {
            *slopes = fabsf(error) > s.huber_delta ? copysignf(s.huber_delta, error) : error;
            loss = *slopes * (error - *slopes / 2);
        }
        loss *= step.share;
        for (int j = 0; j < bins; j++) slopes[j] *= step.share;

        const int rival = best_action(values, actions, taken, s.demo_margin);
        if (best <= step.demo_value && rival != taken) {
            loss += step.counted * (values[rival] + s.demo_margin - values[taken]);
            add_value_gradient(slopes, outputs + taken * bins, values[taken], -step.counted, &m[9]);
            add_value_gradient(gradient + rival * bins, outputs + rival * bins, values[rival],
                               step.counted, &m[9]);
        }
        StepResult result = {loss, values[taken] * step.counted, fabsf(error)};
        memcpy(ROW(m[0], i), &result, sizeof result);
    }
}

/* (losses, gradient, predicted, labels, [gain, share]) */
static void side_loss(const Matrix *m, int flags) {
    const float gain = m[4].data[0], share = m[4].data[1];
    for (int i = 0; i < m[0].rows; i++) {
        float squares = 0;
        for (int j = 0; j < m[1].columns; j++) {
            float error = gain * ROW(m[2], i)[j] - ROW(m[3], i)[j];
            ROW(m[1], i)[j] = error * gain * share;
            squares += error * error;
        }
        *ROW(m[0], i) = squares * share / 2;
    }
}
