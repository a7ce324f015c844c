/* link: -rdynamic */
/* Stands in for Python: its sys.version is $BANNER. It runs $THEN, if that is set, as a child. */
#include "host.h"

const char *Py_GetVersion(void)
{
    return getenv("BANNER");
}

int main(void)
{
    char *command = getenv("THEN");
    return command && (unsetenv("THEN") || system(command));
}
