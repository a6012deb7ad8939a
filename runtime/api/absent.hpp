// Functions outside the subset, which a prebuilt program may need in order to load. None is in
// mpi.h, and each fails when it is called.
#pragma once

namespace minimpi {

// `name` is as the program has it. The arguments are unknown, so the error goes to the world's
// handler.
int refuse(const char* name);

}  // namespace minimpi

// The version is not a default one ("@", not "@@"). So the loader will bind a program's unversioned
// import to the function, but neither the linker nor dlsym will find it.
#define MINIMPI_FOR_LOADER(function, name) asm(".symver " #function ", " #name "@MINIMPI_ABSENT");
