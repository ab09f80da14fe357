/* A program that needs only the Locator library. */
#include <haul/locator.h>

#include <stdio.h>

int main(void) {
    char joined[HAUL_LOCATOR_MAX];
    return haul_locator_join("save://slots", "1.bin", joined, sizeof joined, NULL) && puts(joined) >= 0 ? 0 : 1;
}
