/* Two tasks: the caller of tasks_start(), and a worker that each tick wakes to preempt it. */
#ifndef TASKS_H
#define TASKS_H

void tasks_start(void (*worker)(void));

/* For the worker. */
void sleep_until_tick(void);

#endif
