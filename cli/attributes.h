/* What some compilers can be told about a function. */
#ifndef HAUL_CLI_ATTRIBUTES_H
#define HAUL_CLI_ATTRIBUTES_H

#if defined(__GNUC__) && !defined(__clang__)
/* Plain `printf` would mean Microsoft's old dialect to MinGW. */
#define FORMATS(format_at, first_at) __attribute__((format(gnu_printf, format_at, first_at)))
#elif defined(__GNUC__)
#define FORMATS(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#else
#define FORMATS(format_at, first_at)
#endif

#ifdef __GNUC__
#define NEVER_NULL __attribute__((returns_nonnull))
#else
#define NEVER_NULL
#endif

#endif
