// A shim has nothing in it but a soname. Once it is preloaded, the loader takes the library of that
// name as found, whatever the program's RPATH says, and never maps the real one.
