/* Lets SDL's own libraries read from haul. Copy this file and rwops.c into a game.
 *
 *     Mix_Music *theme = Mix_LoadMUS_RW(rwops_from_haul(store, "music/theme.ogg"), SDL_TRUE);
 */
#ifndef RWOPS_H
#define RWOPS_H

#include <SDL_rwops.h>
#include <haul/haul.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Opens a file for reading and seeking, whether it is loose, in a bundle or on a server. Reads may block. On failure
 * it returns NULL, and SDL_GetError says why. SDL_RWclose it before haul_close. Any thread, one at a time. */
SDL_RWops *rwops_from_haul(haul_store *store, const char *locator);

#ifdef __cplusplus
}
#endif
#endif
