/* As an application's would end. The scheduler here is this example's own, not FreeRTOS. */
#ifndef FREERTOS_CONFIG_H
#define FREERTOS_CONFIG_H

#define configMAX_PRIORITIES 4
#define configMAX_TASK_NAME_LEN 16
#define configQUEUE_REGISTRY_SIZE 8

#include "app_events.h"

#endif
