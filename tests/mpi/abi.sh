# shellcheck shell=bash
# on: machine

header=${prefix:?}/include/mpi.h
read -ra mpich_flags < <(pkg-config --cflags-only-I mpich)

test_constants_and_layouts_are_mpichs() {
  {
    printf '%s\n' '#include <mpi.h>
      #include <stddef.h>
      #include <stdio.h>
      #define SHOW(x) printf("%s %ld %zu\n", #x, (long)(x), sizeof(x));
      int main(void) {'
    sed -n 's/^#define \(MPI_[A-Z0-9_]*\) .*/SHOW(\1)/p' "$header" | grep -vE '\(MPI_(SUB)?VERSION\)'
    sed -n 's/^\(typedef .*\|}\) \(MPI_[A-Za-z]*\);$/SHOW(sizeof(\2)) SHOW(_Alignof(\2))/p' "$header"
    sed -n 's/^  int \(.*\);$/SHOW(offsetof(MPI_Status, \1))/p' "$header"
    echo '}'
  } >show.c
  minicc show.c -o ours
  cc "${mpich_flags[@]}" show.c -o theirs
  ./ours >out
  has_lines 140 . || fail "too few constants were found"
  ./theirs | diff out -
}

# Declaring a function twice with different types is an error.
test_prototypes_are_mpichs() {
  { echo '#include <mpi.h>' && cc -E -P "$header" | sed -n '/visibility push/,/visibility pop/p'; } >both.c
  has_lines 35 PMPI_ both.c || fail "too few functions were found"
  cc "${mpich_flags[@]}" -fsyntax-only both.c
}

test_exactly_the_declared_functions_are_exported() {
  cc -E -P "$header" | sed -n '/visibility push/,$p' | grep -oE '\bP?MPI_\w+ \(' | tr -d ' (' | sort >declared
  nm -D --defined-only --format=just-symbols "$prefix/lib/libminimpi.so" | sort | diff declared -
}

test_datatypes_have_mpichs_sizes_and_names() {
  {
    printf '%s\n' '#include <mpi.h>
      #include <stdio.h>
      #define SHOW(x) MPI_Type_size(x, &size); MPI_Type_get_name(x, name, &length); printf("%s %d %s\n", #x, size, name);
      int main(void) { int size, length; char name[MPI_MAX_OBJECT_NAME]; MPI_Init(0, 0);'
    sed -n 's/^#define \(MPI_[A-Z0-9_]*\) ((MPI_Datatype)0x[48].*/SHOW(\1)/p' "$header"
    echo 'return MPI_Finalize(); }'
  } >types.c
  minicc types.c -o ours
  mpicc.mpich types.c -o theirs
  ./ours >out
  has_lines 60 . || fail "too few datatypes were found"
  UCX_TLS=self,sm ./theirs | diff out -
}
