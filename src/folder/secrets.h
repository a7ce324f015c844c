/* Keeps tokens and passwords out of run.json. */
#ifndef QL_FOLDER_SECRETS_H
#define QL_FOLDER_SECRETS_H

#include "base/text.h"

/* True for names such as HF_TOKEN, --api-key and db.password; false for --max-tokens and --tokenizer. */
bool ql_is_secret_name(ql_span name);

/*
 * Adds `text`, with "***" in place of: the value after a secret's name; a word that looks like a known kind of token;
 * and a URL's user, password, query, fragment and secret-looking path. A secret that is a bare argument is not
 * detected. `next_is_secret` carries a flag such as "--token" over to the next argument. The text grows at most
 * fourfold.
 */
void ql_add_masked(struct ql_text *out, ql_span text, bool *next_is_secret);

#endif
