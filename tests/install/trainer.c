/* Three threads, each with two steps. Every line is one call, so no scheduling can tear it. */
#include <pthread.h>
#include <stdio.h>

enum { WORKERS = 3, STEPS = 2 };

static void *train(void *number)
{
    int worker = *(int *)number;
    for (int step = 1; step <= STEPS; step++) {
        fputs("STAGE:2025-03-14 10:00:00 42:42 ActivityProfilerController.cpp:314] Completed Stage: Warm Up\n", stderr);
        fprintf(stderr, "warning: image %d%d has a corrupt header\n", worker, step);
        printf("worker %d step %d loss 0.5\n", worker, step);
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[WORKERS];
    int numbers[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        numbers[i] = i + 1;
        if (pthread_create(&threads[i], NULL, train, &numbers[i]) != 0)
            return 1;
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
