/* HAUL_API marks what the libraries export. The other headers include this one. */
#ifndef HAUL_API_H
#define HAUL_API_H

/* A program that uses haul as a Windows DLL defines HAUL_DLL. haul::haul and haul.pc do that for it. */
#if defined(HAUL_BUILDING_DLL)
#define HAUL_API __declspec(dllexport)
#elif defined(HAUL_DLL)
#define HAUL_API __declspec(dllimport)
#elif defined(__ELF__) || defined(__MACH__)
#define HAUL_API __attribute__((visibility("default")))
#else
#define HAUL_API
#endif

#endif
