#include "process/state.h"

struct ql_traits ql_traits;
struct ql_state ql_state;
