/* Starts ktrace.c, so that no compiler flag is needed to keep libgcc out. */
#if defined(__thumb__) && !defined(__thumb2__) && !defined(__clang__)
#pragma GCC optimize("no-jump-tables")
#endif
