/* What merely preloading a library costs a starting program. */
const char empty_library = 0;
