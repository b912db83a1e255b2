/* A picture's first convolution, from its bytes.

   Most patches of a game's picture are the same as its background's, and so are their outputs.
   Those are found once for the batch. A wrong guess at the background costs only time. */

enum {
    CELLS,      /* (cells, channels): the outputs, or their gradient. */
    WEIGHTS,    /* (patch, channels): the weights, or their gradient. */
    BIAS,
    SHARED,     /* As CELLS, for the background. Without it, every patch is computed. */
    ADDRESS,    /* Of the picture, which is (planes, height, width). */
    BACKGROUND, /* (planes, height * width), of bytes. */
    MEAN,       /* (cells, patch) */
    SCALE,
    WINDOWS,    /* (cells, patch): its offsets are those of each patch's bytes in a picture. */
    WINDOW,     /* (height, width): its offsets are those of the first patch in one plane. */
    PATCHES,    /* (cells, patch): scratch. */
    NOTES,      /* Scratch: a number for each cell, and a byte for each of a plane's and PATCHES. */
};

INLINE const uint8_t *picture_at(const float *address) {
    const uint8_t *picture;
    memcpy(&picture, address, sizeof picture);
    return picture;
}

/* (background, addresses, votes). Each byte is the pictures' majority, where they have one
   (Boyer and Moore 1991). The background and the votes are rows of bytes. */
static void guess_background(const Matrix *m, int flags) {
    uint8_t *leader = (uint8_t *)m[0].data, *lead = (uint8_t *)m[2].data;
    const int count = m[0].columns;
    memset(lead, 0, count);
    for (int i = 0; i < m[1].rows; i++) {
        const uint8_t *picture = picture_at(ROW(m[1], i));
        VECTORISED for (int j = 0; j < count; j++) {
            uint8_t vacant = -(lead[j] == 0);
            leader[j] ^= (leader[j] ^ picture[j]) & vacant;
            lead[j] += leader[j] == picture[j] ? 1 : -1;
        }
    }
}

INLINE int is_blank(const uint8_t *plane, int count) {
    uint8_t shown = 0;
    for (int j = 0; j < count; j++) shown |= plane[j];
    return !shown;
}

INLINE int any_in_window(const uint8_t *corner, const Matrix *window, int width) {
    uint32_t found = 0;
    for (int y = 0; y < window->rows; y++) {
        const uint8_t *line = corner + window->row[y];
        int x = 0;
        for (uint32_t four; x + 4 <= width; x += 4) found |= (memcpy(&four, line + x, 4), four);
        for (; x < width; x++) found |= line[x];
    }
    return found != 0;
}

/* Put the cells that differ from the background first in NOTES, and the others last. Fill PATCHES
   for those that differ, and return their number. */
INLINE int gather_with_width(const Matrix *m, int flags, int width) {
    const Matrix window = m[WINDOW], windows = m[WINDOWS];
    const int planes = m[BACKGROUND].rows, area = m[BACKGROUND].columns;
    const int cells = windows.rows, size = windows.columns;
    const uint8_t *picture = picture_at(m[ADDRESS].data);
    int32_t *order = (int32_t *)m[NOTES].data;
    uint8_t *differs = (uint8_t *)(order + cells), *bytes = differs + area, masked[planes];
    int every_patch = !m[SHARED].data, count = 0;
    for (int plane = 0; plane < planes; plane++)
        every_patch |= masked[plane] = flags & MASK_BLANKS && is_blank(picture + plane * area, area);
    memset(differs, every_patch, area);
    for (int plane = 0; plane < planes; plane++) {
        const uint8_t *own = picture + plane * area;
        const uint8_t *background = (const uint8_t *)m[BACKGROUND].data + plane * area;
        VECTORISED for (int j = 0; j < area; j++) differs[j] |= own[j] ^ background[j];
    }
    for (int cell = 0, last = cells - 1; cell < cells; cell++) {
        int found = any_in_window(differs + windows.row[cell], &window, width);
        order[count] = order[last] = cell;
        count += found;
        last -= !found;
    }
    for (int i = 0; i < count; i++) {
        const uint8_t *corner = picture + windows.row[order[i]];
        for (int k = 0; k < size; k += width)
            memcpy(bytes + (long)i * size + k, corner + windows.column[k], width);
    }
    for (int i = 0; i < count; i++, bytes += size) {
        float *patch = ROW(m[PATCHES], i);
        const float *mean = ROW(m[MEAN], order[i]), scale = *m[SCALE].data;
        VECTORISED for (int k = 0; k < size; k++) patch[k] = (bytes[k] - mean[k]) * scale;
        for (int plane = 0, share = size / planes; flags & MASK_BLANKS && plane < planes; plane++)
            if (masked[plane]) memset(patch + plane * share, 0, share * sizeof(float));
    }
    return count;
}

static int gather_patches(const Matrix *m, int flags) {
    int width = m[WINDOW].columns; /* The usual widths get loops of their own. */
    if (width == 4) return gather_with_width(m, flags, 4);
    return width == 8 ? gather_with_width(m, flags, 8) : gather_with_width(m, flags, width);
}

/* Return the rows of CELLS that NOTES lists first. NOTES becomes their table of offsets. */
INLINE Matrix listed_cells(const Matrix *m, int count) {
    Matrix listed = m[CELLS];
    int32_t *order = (int32_t *)m[NOTES].data;
    for (int i = 0; i < count; i++) order[i] = m[CELLS].row[order[i]];
    listed.row = order;
    listed.rows = count;
    return listed;
}

static void convolve_pixels(const Matrix *m, int flags) {
    const int32_t *order = (int32_t *)m[NOTES].data;
    const int count = gather_patches(m, flags), channels = m[CELLS].columns;
    for (int i = count; i < m[CELLS].rows; i++) {
        float *to = ROW(m[CELLS], order[i]);
        const float *shared = ROW(m[SHARED], order[i]);
        for (int c = 0; c < channels; c += NARROW) *(Narrow *)(to + c) = *(Narrow *)(shared + c);
    }
    matmul((Matrix[]){listed_cells(m, count), m[PATCHES], m[WEIGHTS], m[BIAS]}, RELU);
}

/* Add to the gradients of the weights and of the background's outputs. */
static void convolve_pixels_backward(const Matrix *m, int flags) {
    const int32_t *order = (int32_t *)m[NOTES].data;
    const int count = gather_patches(m, flags), channels = m[CELLS].columns;
    for (int i = count; i < m[CELLS].rows; i++) {
        float *shared = ROW(m[SHARED], order[i]);
        const float *own = ROW(m[CELLS], order[i]);
        for (int c = 0; c < channels; c += NARROW) *(Narrow *)(shared + c) += *(Narrow *)(own + c);
    }
    const Matrix patches = m[PATCHES];
    const Matrix transposed = {patches.data, patches.column, patches.row, patches.columns, count};
    if (count) matmul((Matrix[]){m[WEIGHTS], transposed, listed_cells(m, count), {0}}, ADD);
}
