/* Included before each source of lib/ktrace, so that target.c can put it back as at power-on. */
#pragma clang section bss = "library_state"
