/* include/quietlog.h. */
#include "preload/api.h"

#include "base/version.h"
#include "preload/hooks.h"
#include "quietlog.h"
#include "runtime/lifecycle.h"
#include "runtime/names.h"
#include "runtime/release.h"

const char ql_own_version[] = QL_VERSION;

QL_EXPORTED const char *quietlog_version(void)
{
    return ql_own_version;
}

QL_EXPORTED void quietlog_name_thread(const char *name)
{
    if (ql_is_ready())
        ql_name_thread(name);
}

QL_EXPORTED void quietlog_flush(void)
{
    int saved_errno = errno;
    if (ql_is_ready())
        ql_release_all(QL_ANY_FD);
    errno = saved_errno;
}
