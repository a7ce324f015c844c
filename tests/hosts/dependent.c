/* link: -lchatty */
/* A host with a dependency whose constructor runs before quietlog's. */
#include <pthread.h>

void chatty_write(const char *text);

static void *print(void *text)
{
    chatty_write(text);
    return NULL;
}

int main(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, print, "main\n") || pthread_join(thread, NULL);
}
