/* Calling conventions that generated code names. On x86-64 they all mean nothing. */
#ifndef BUNDLEGEN_SIM_SGX_DEFS_H
#define BUNDLEGEN_SIM_SGX_DEFS_H

#undef linux

#define SGXAPI
#define SGX_CDECL
#define SGX_STDCALL
#define SGX_FASTCALL
#define SGX_DLLIMPORT
#define SGX_NOCONVENTION
#define SGX_UBRIDGE(convention, name, ...) convention name __VA_ARGS__

#endif
