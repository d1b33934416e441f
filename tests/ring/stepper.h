#ifndef TESTS_RING_STEPPER_H
#define TESTS_RING_STEPPER_H

#include <stddef.h>

/*
 * Runs `action` one instruction at a time, by x86's trap flag. After each instruction a forked copy
 * of the process runs `interruption`, lets the action finish, and runs `verdict`. Returns how many
 * such copies there were.
 */
size_t at_every_step(void (*action)(void), void (*interruption)(void), void (*verdict)(void));

#endif
