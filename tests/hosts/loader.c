/* Loads the given library, prints, unloads it, and prints again. */
#include <pthread.h>

#include "host.h"

static void *print(void *text)
{
    fputs(text, stderr);
    return NULL;
}

int main(int count, char **arguments)
{
    CHECK(count == 2 && !dlopen("libmissing.so", RTLD_NOW));
    print("noise\n");
    print("begun");
    print("\n");
    const char *error = dlerror();
    CHECK(error && strstr(error, "libmissing.so"));

    void *library = dlopen(arguments[1], RTLD_NOW);
    CHECK(library);
    print("loaded");
    CHECK(dlclose(library) == 0);
    pthread_t thread;
    print("\n");
    CHECK(!pthread_create(&thread, NULL, print, "unloaded\n") && !pthread_join(thread, NULL));
    return 0;
}
