/* The compiler calls these to copy and clear structures, even in freestanding code. */

void *memcpy(void *to, const void *from, unsigned long size) {
    char *out = to;
    const char *in = from;
    while (size--)
        *out++ = *in++;
    return to;
}

void *memset(void *to, int value, unsigned long size) {
    char *out = to;
    while (size--)
        *out++ = value;
    return to;
}
