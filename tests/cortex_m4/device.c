/* Trains with the exported step, on the device. The exit status says whether it has learned. */
#include <stdio.h>

#include "tiny.h"

enum { ROWS = 8000, BATCH = 16, ROUNDS = 5, STEPS = 200, PAINT = 0xa5 };

/* From picolibc's linker script. The stack grows down to the end of the heap, which is unused. */
extern volatile unsigned char __heap_end[], __stack[];

static float mean_loss_of_round(void) {
    static uint32_t random = 1;
    float sum = 0, loss = 0;
    for (int step = 0; step < STEPS; step++) {
        int64_t batch[BATCH];
        for (int i = 0; i < BATCH; i++)
            batch[i] = ((random = random * 1664525 + 1013904223) >> 8) % ROWS;
        if (tiny_run(batch, &loss) != 0)
            return -1;
        sum += loss;
    }
    return sum / STEPS;
}

int main(void) {
    volatile unsigned char *deepest = __heap_end;
    for (int i = 0; i < __stack - __heap_end - 256; i++) /* all but this function's own frame */
        __heap_end[i] = PAINT;
    float losses[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        losses[round] = mean_loss_of_round();
        printf("steps to %4d: mean loss %.4f\n", (round + 1) * STEPS, (double)losses[round]);
    }
    while (*deepest == PAINT)
        deepest++;
    printf("%d bytes of static RAM, and %d of stack\n", TINY_RAM_BYTES, (int)(__stack - deepest));

    const int64_t beyond[BATCH] = {ROWS};
    return !(losses[ROUNDS - 1] > 0 && losses[ROUNDS - 1] < losses[0] / 2 && deepest > __heap_end &&
             tiny_run(beyond, NULL) == TINY_ERROR_VALUE);
}
