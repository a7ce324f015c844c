/* Keeps tokens and passwords out of run.json. */
#ifndef QL_FOLDER_SECRETS_H
#define QL_FOLDER_SECRETS_H

#include "base/text.h"

/* HF_TOKEN, --api-key and db.password are such names; --max-tokens and --tokenizer are not. */
bool ql_names_a_secret(ql_span name);

/*
 * Adds `text` with "***" for the values of such names, for words that look like known kinds of token, and for a URL's
 * password, query, fragment and secret-looking path. `next_is_secret` carries a flag such as "--token" over to the
 * next argument. The result is at most four times as long.
 */
void ql_add_masked(struct ql_text *out, ql_span text, bool *next_is_secret);

#endif
