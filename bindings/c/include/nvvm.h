/* warpwave behind libNVVM's interface.
 *
 * Different programs may be used from different threads at once; one program may not.
 */

#ifndef WARPWAVE_NVVM_H
#define WARPWAVE_NVVM_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    NVVM_SUCCESS = 0,
    NVVM_ERROR_OUT_OF_MEMORY = 1,            /* never returned */
    NVVM_ERROR_PROGRAM_CREATION_FAILURE = 2, /* never returned */
    NVVM_ERROR_IR_VERSION_MISMATCH = 3,      /* never returned: every version of the IR is read */
    NVVM_ERROR_INVALID_INPUT = 4,            /* a null pointer, or no result to fetch */
    NVVM_ERROR_INVALID_PROGRAM = 5,          /* a null program */
    NVVM_ERROR_INVALID_IR = 6,
    NVVM_ERROR_INVALID_OPTION = 7,
    NVVM_ERROR_NO_MODULE_IN_PROGRAM = 8,
    NVVM_ERROR_COMPILATION = 9,              /* valid IR that warpwave cannot compile, or a fault of its own */
    NVVM_ERROR_CANCELLED = 10                /* never returned */
} nvvmResult;

/* A set of modules, with the result and the log of their last compilation. */
typedef struct _nvvmProgram *nvvmProgram;

/* The enumerator's name. The text is static. */
const char *nvvmGetErrorString(nvvmResult result);

/* The versions of libNVVM that this library stands in for. Any of the pointers may be null. */
nvvmResult nvvmVersion(int *major, int *minor);
nvvmResult nvvmIRVersion(int *major, int *minor, int *debugMajor, int *debugMinor);
/* The LLVM release whose IR a client should write, whatever the architecture. Older and newer IR is read too. */
nvvmResult nvvmLLVMVersion(const char *arch, int *major);

nvvmResult nvvmCreateProgram(nvvmProgram *program);
/* Frees the program and sets *program to null. */
nvvmResult nvvmDestroyProgram(nvvmProgram *program);

/* Copies a module, as text or bitcode. The name appears in the log and may be null. NVIDIA's libdevice counts
 * as lazy here too. */
nvvmResult nvvmAddModuleToProgram(nvvmProgram program, const char *buffer, size_t size, const char *name);
/* The same for a library such as libdevice, of which only what the modules need is compiled. */
nvvmResult nvvmLazyAddModuleToProgram(nvvmProgram program, const char *buffer, size_t size, const char *name);

/* Options, with their defaults:
 *
 *   -arch=compute_75        compute_NN or sm_NN for PTX; gfx942 and the like for an HSA code object
 *   -opt=3                  0 to 3
 *   -ftz=0                  1 flushes subnormal floats
 *   -fma=1                  0 never fuses a multiply with an add
 *   -prec-div=1             0 allows approximate float division
 *   -prec-sqrt=1            0 allows approximate float square roots
 *   -ptx-version-target=NN  the PTX version, such as 87; by default 95
 *   -split-compile=1        the most threads to compile with; 0 for one on each core
 *
 * -g, -generate-line-info, -numba-debug, -jump-table-density=N, -maxreg=N and -Ofast-compile=LEVEL are accepted and
 * change nothing: line tables follow the module's debug metadata. -gen-lto is refused.
 */
nvvmResult nvvmCompileProgram(nvvmProgram program, int optionCount, const char **options);
/* Checks the options, and reads and links the modules, without compiling. */
nvvmResult nvvmVerifyProgram(nvvmProgram program, int optionCount, const char **options);

/* PTX ends with a zero byte, which the size counts. A code object has none added. */
nvvmResult nvvmGetCompiledResultSize(nvvmProgram program, size_t *size);
nvvmResult nvvmGetCompiledResult(nvvmProgram program, char *buffer);

/* Why the last compilation or verification failed. The size counts the final zero byte. */
nvvmResult nvvmGetProgramLogSize(nvvmProgram program, size_t *size);
nvvmResult nvvmGetProgramLog(nvvmProgram program, char *buffer);

#ifdef __cplusplus
}
#endif

#endif
