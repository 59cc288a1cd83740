/* Every Rust program needs this library, which Windows has had since 8 and Wine 8.0 lacks. */
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *into, SIZE_T size) { return RtlGenRandom(into, size); }
