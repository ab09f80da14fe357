#include "platform/win32.h"

#include "base/memory.h"
#include "platform/system.h"

#include <malloc.h>
#include <process.h>
#include <string.h>

enum { SECOND = 1000000000, STACK_SIZE = 4 * 1024 * 1024 };

uint64_t haul__now(void) {
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (uint64_t)(ticks.QuadPart / rate.QuadPart * SECOND +
                      ticks.QuadPart % rate.QuadPart * SECOND / rate.QuadPart);
}

int haul__core_count(void) {
    DWORD_PTR allowed = 0, all;
    int count = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
    for (; allowed; allowed &= allowed - 1)
        count++;
    return count ? count : (int)HAUL__MAX(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
}

void *haul__system_alloc(void *user, size_t size, size_t align) {
    (void)user;
    return _aligned_malloc(size, align);
}

void haul__system_free(void *user, void *block, size_t size) {
    (void)user, (void)size;
    _aligned_free(block);
}

void haul__mutex_init(haul__mutex *mutex) {
    InitializeSRWLock((void *)mutex);
}

void haul__mutex_destroy(haul__mutex *mutex) {
    (void)mutex;
}

void haul__mutex_lock(haul__mutex *mutex) {
    AcquireSRWLockExclusive((void *)mutex);
}

void haul__mutex_unlock(haul__mutex *mutex) {
    ReleaseSRWLockExclusive((void *)mutex);
}

void haul__condition_init(haul__condition *condition) {
    InitializeConditionVariable((void *)condition);
}

void haul__condition_destroy(haul__condition *condition) {
    (void)condition;
}

void haul__condition_wait(haul__condition *condition, haul__mutex *mutex, uint64_t deadline) {
    DWORD wait_ms = INFINITE;
    if (deadline != HAUL__NEVER) {
        uint64_t now = haul__now();
        wait_ms = deadline > now ? (DWORD)HAUL__MIN((deadline - now) / HAUL__MILLISECOND + 1, INFINITE - 1) : 0;
    }
    SleepConditionVariableSRW((void *)condition, (void *)mutex, wait_ms, 0);
}

void haul__condition_signal(haul__condition *condition) {
    WakeConditionVariable((void *)condition);
}

void haul__condition_broadcast(haul__condition *condition) {
    WakeAllConditionVariable((void *)condition);
}

static unsigned __stdcall thread_main(void *argument) {
    haul__thread *thread = argument;
    thread->run(thread->argument);
    return 0;
}

bool haul__thread_start(haul__thread *thread, void (*run)(void *argument), void *argument) {
    thread->run = run;
    thread->argument = argument;
    uintptr_t handle = _beginthreadex(NULL, STACK_SIZE, thread_main, thread, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    memcpy(thread->room, &handle, sizeof handle);
    return handle != 0;
}

void haul__thread_join(haul__thread *thread) {
    HANDLE handle;
    memcpy(&handle, thread->room, sizeof handle);
    WaitForSingleObject(handle, INFINITE);
    CloseHandle(handle);
}
