/*
 * The library's KTRACE_CONFIG for the proofs. KTRACE_MUTANT(X) marks a guard in its source, and
 * `proof NAME X` runs with that guard broken.
 */
#ifndef TESTS_RING_MUTANTS_H
#define TESTS_RING_MUTANTS_H

#define KTRACE_SETTINGS 0
#define KTRACE_MAX_CPUS 2
#define KTRACE_BLOCK_SIZE 256

#ifdef RIG_MUTANTS
/* The first eight letters tell the names apart, and compare in one instruction. */
extern unsigned long long rig_mutant;
#define RIG_LETTER(name, index) \
    ((unsigned long long)(name "\0\0\0\0\0\0\0\0")[index] << 8 * (index))
#define RIG_KEY(name)                                                                        \
    (RIG_LETTER(name, 0) | RIG_LETTER(name, 1) | RIG_LETTER(name, 2) | RIG_LETTER(name, 3) | \
     RIG_LETTER(name, 4) | RIG_LETTER(name, 5) | RIG_LETTER(name, 6) | RIG_LETTER(name, 7))
#define KTRACE_MUTANT(mistake) (rig_mutant == RIG_KEY(#mistake))
#endif

#endif
