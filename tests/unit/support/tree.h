/* A temporary directory of small files. Whatever fails here aborts the test. */
#ifndef TESTS_UNIT_SUPPORT_TREE_H
#define TESTS_UNIT_SUPPORT_TREE_H

/* For cmocka_unit_test_setup_teardown. */
int tree_setup(void **state);
int tree_teardown(void **state);

/* The absolute form of a path such as "/etc/x" inside the tree; "" gives its root. Valid until the next call. */
const char *tree_path(const char *path);
/* Also makes the directories that lead there. */
void tree_write(const char *path, const char *text);

#endif
