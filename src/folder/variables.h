/* Decides which environment variables run.json records. */
#ifndef QL_FOLDER_VARIABLES_H
#define QL_FOLDER_VARIABLES_H

#include "base/span.h"

bool ql_is_worth_recording(ql_span name);

#endif
