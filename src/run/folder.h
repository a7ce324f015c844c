/* The run's folder. All of this needs a large stack: the library calls it inside exclusive work. */
#ifndef QL_RUN_FOLDER_H
#define QL_RUN_FOLDER_H

#include "base/text.h"

/* Makes or joins it at first need. NULL where there are to be no files, or after saying why it cannot be made. */
const char *ql_folder_make(void);
/* NULL if nobody in the run has needed it yet. */
const char *ql_folder_if_made(void);

/* The path for one of its log files. Where another machine has that name already, this one's name is added. */
void ql_folder_path_for_appending(const char *folder, ql_span name, struct ql_text *path);
/* Says, once in the run, that `path` cannot be written. */
void ql_folder_complain(const char *path, int error);

/* From now on, an edit of the rules also renews the folder's copy of them. */
void ql_folder_follow_edits(void);

#endif
