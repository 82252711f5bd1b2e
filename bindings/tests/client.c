/* A C program that uses the header and the library, with wrong calls among the right ones. */

#include <assert.h>
#include <nvvm.h>
#include <stdlib.h>
#include <string.h>

static const char KERNEL[] = "declare i32 @twice(i32)\n"
                             "define ptx_kernel void @answer(ptr %out) {\n"
                             "  %value = call i32 @twice(i32 21)\n"
                             "  store i32 %value, ptr %out\n"
                             "  ret void\n"
                             "}\n";
static const char LIBRARY[] = "define i32 @twice(i32 %x) {\n  %y = add i32 %x, %x\n  ret i32 %y\n}\n"
                              "define void @unneeded() {\n  ret void\n}\n";

static nvvmResult compile(nvvmProgram program, const char *option) { return nvvmCompileProgram(program, 1, &option); }

static int log_contains(nvvmProgram program, const char *text) {
    static char log[4096];
    size_t size;
    assert(nvvmGetProgramLogSize(program, &size) == NVVM_SUCCESS && size <= sizeof log);
    assert(nvvmGetProgramLog(program, log) == NVVM_SUCCESS && strlen(log) + 1 == size);
    return strstr(log, text) != NULL;
}

static const char *result(nvvmProgram program) {
    static char bytes[1 << 16];
    size_t size;
    assert(nvvmGetCompiledResultSize(program, &size) == NVVM_SUCCESS && size <= sizeof bytes);
    assert(nvvmGetCompiledResult(program, bytes) == NVVM_SUCCESS);
    return bytes;
}

int main(void) {
    int major;
    size_t size;
    nvvmProgram program;
    assert(nvvmIRVersion(&major, NULL, NULL, NULL) == NVVM_SUCCESS && major == 2);
    assert(strcmp(nvvmGetErrorString(NVVM_ERROR_INVALID_IR), "NVVM_ERROR_INVALID_IR") == 0);
    assert(nvvmCompileProgram(NULL, 0, NULL) == NVVM_ERROR_INVALID_PROGRAM);
    assert(nvvmCreateProgram(&program) == NVVM_SUCCESS);
    assert(nvvmCompileProgram(program, 0, NULL) == NVVM_ERROR_NO_MODULE_IN_PROGRAM);
    assert(nvvmAddModuleToProgram(program, NULL, 1, NULL) == NVVM_ERROR_INVALID_INPUT);

    /* Clients count the final zero byte or not. */
    assert(nvvmAddModuleToProgram(program, KERNEL, sizeof KERNEL, NULL) == NVVM_SUCCESS);
    assert(nvvmLazyAddModuleToProgram(program, LIBRARY, strlen(LIBRARY), "library") == NVVM_SUCCESS);
    assert(nvvmVerifyProgram(program, 0, NULL) == NVVM_SUCCESS);
    assert(compile(program, "-arch=compute_90") == NVVM_SUCCESS);
    assert(strstr(result(program), ".target sm_90") && !strstr(result(program), "unneeded"));
    assert(compile(program, "-arch=gfx942") == NVVM_SUCCESS && memcmp(result(program), "\177ELF", 4) == 0);

    assert(compile(program, "-gen-lto") == NVVM_ERROR_INVALID_OPTION && log_contains(program, "LTO"));
    assert(nvvmGetCompiledResultSize(program, &size) == NVVM_ERROR_INVALID_INPUT);
    assert(compile(program, "-ftz=2") == NVVM_ERROR_INVALID_OPTION && log_contains(program, "-ftz=2"));
    assert(compile(program, "-arch=compute_9") == NVVM_ERROR_INVALID_OPTION);

    /* Everything in a module that is not lazy is kept. */
    assert(nvvmAddModuleToProgram(program, LIBRARY, strlen(LIBRARY), "second") == NVVM_SUCCESS);
    assert(compile(program, "-g") == NVVM_SUCCESS && strstr(result(program), "unneeded"));

    assert(nvvmAddModuleToProgram(program, "\nnonsense", 9, "third.ll") == NVVM_SUCCESS);
    assert(nvvmVerifyProgram(program, 0, NULL) == NVVM_ERROR_INVALID_IR && log_contains(program, "third.ll:2:1"));
    assert(nvvmDestroyProgram(&program) == NVVM_SUCCESS && program == NULL);
    assert(nvvmDestroyProgram(&program) == NVVM_ERROR_INVALID_PROGRAM);
    return EXIT_SUCCESS;
}
