/* Decides which environment variables run.json records. */
#ifndef QL_FOLDER_VARIABLES_H
#define QL_FOLDER_VARIABLES_H

#include "base/span.h"

bool ql_is_recorded_variable(ql_span name);

#endif
