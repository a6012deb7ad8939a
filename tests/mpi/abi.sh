# shellcheck shell=bash
# on: machine unsanitized

header=${prefix:?}/include/mpi.h
read -ra mpich_flags < <(pkg-config --cflags-only-I mpich)

stubs() { grep -v '^#' "${tests:?}/../runtime/api/unsupported.cpp" | grep -oP 'ABSENT\(\K\w+' | sed 's/^/MPI_/'; }

newer_stubs() {
  grep -v '^#' "$tests/../runtime/api/unsupported_newer.cpp" | grep -oP '(NEWER|LARGE|MPIX)\(\w+' |
    sed -E 's/NEWER\(/MPI_/; s/LARGE\((.*)/MPI_\1_c/; s/MPIX\(/MPIX_/'
}

test_constants_and_layouts_are_mpichs() {
  {
    printf '%s\n' '#include <mpi.h>
      #include <stddef.h>
      #include <stdio.h>
      #define SHOW(x) printf("%s %ld %zu\n", #x, (long)(x), sizeof(x));
      int main(void) {'
    sed -n 's/^#define \(MPI_[A-Z0-9_]*\) .*/SHOW(\1)/p' "$header" | grep -vE '\(MPI_((SUB)?VERSION|COMM_DUP_FN)\)'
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
  {
    echo '#include <mpi.h>'
    # MPICH 4 has only macros for these.
    grep -oP '\w+_(c2f|f2c)' "$header" | sed 's/.*/#undef MPI_&\n#undef PMPI_&/'
    cc -E -P "$header" | sed -n '/visibility push/,/visibility pop/p'
  } >both.c
  has_lines 100 PMPI_ both.c || fail "too few functions were found"
  cc "${mpich_flags[@]}" -fsyntax-only both.c
}

test_exactly_the_declared_functions_and_the_stubs_are_exported() {
  cc -E -P "$header" | sed -n '/visibility push/,$p' | grep -oE '\bP?MPI_\w+ \(' | tr -d ' (' >expected
  {
    { stubs && newer_stubs; } | sed 's/$/@MINIMPI_ABSENT/; p; s/^/P/'
    printf '%s\n' MINIMPI_ABSENT MPIR_Dup_fn MPI_{UNWEIGHTED,WEIGHTS_EMPTY}
    # For Fortran's bindings.
    printf '%s\n' mpipriv{1,2}_ mpirinitf_ impi_{malloc,realloc,free} MPIR_fortran_{true,false} MPII_F_{TRUE,FALSE} \
      MPIR_F_MPI_{BOTTOM,IN_PLACE,BUFFER_AUTOMATIC,UNWEIGHTED,WEIGHTS_EMPTY} MPI_F_{ARGVS_NULL,ERRCODES_IGNORE} \
      MPI_F{,08}_STATUS{,ES}_IGNORE MPII_{Comm_{get_attr{,_fort},set_attr},Keyval_set_proxy} \
      MPIX_{Op_create,Comm_create_errhandler}_x MPIR_Err_{create_code,return_comm}@MINIMPI_ABSENT \
      MPII_{{Type,Win}_{get,set}_attr,Grequest_set_lang_f77,Op_set_f08}@MINIMPI_ABSENT
  } >>expected
  nm -D --defined-only --format=just-symbols "$prefix/lib/libminimpi.so" | sort | diff <(sort expected) -
}

test_every_stub_fails_by_its_own_name() {
  {
    printf '%s\n' '#include <mpi.h>
      #include <stdio.h>
      #define TRY(x) { int x(void); MPI_Error_string(x(), text, &length); puts(text); }
      int main(void) { int length; char text[MPI_MAX_ERROR_STRING]; MPI_Init(0, 0);
      MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);'
    stubs | sed 's/.*/TRY(&)/'
    echo 'return MPI_Finalize(); }'
  } >stubs.c
  cc -I"$prefix/include" stubs.c -Wl,-z,now -lmpich -o stubs
  run minirun --mpi minimpi ./stubs
  has_lines 150 . || fail "too few stubs were found"
  sed -n 's/.* last in \(\w*\) on rank 0: not supported by minimpi .*/\1/p' out | diff <(stubs) -
}

test_a_newer_function_is_a_stub_unless_it_is_imported_weakly() {
  # Something to link against, which has them all.
  newer_stubs | sed 's/.*/int &(void) { return 0; }/' >all.c
  cc -shared -fPIC all.c -Wl,-soname,libmpi.so.12 -o all.so
  {
    printf '%s\n' '#include <mpi.h>
      #include <stdio.h>
      #pragma weak MPI_Recv_c
      #define TRY(x) { int x(void); if (x) MPI_Error_string(x(), text, &length); puts(x ? text : #x " is null"); }
      int main(void) { int length; char text[MPI_MAX_ERROR_STRING]; MPI_Init(0, 0);
      MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);'
    newer_stubs | sed 's/.*/TRY(&)/'
    echo 'return MPI_Finalize(); }'
  } >newer.c
  for style in gnu sysv; do
    minicc -w newer.c all.so "-Wl,-z,now,--hash-style=$style" -o newer
    run minirun --mpi minimpi ./newer
    has_lines 300 . || fail "too few stubs were found"
    sed 's/.* last in \(\w*\) on rank 0: not supported by minimpi .*/\1/' out |
      diff <(newer_stubs | sed 's/^MPI_Recv_c$/& is null/') -
  done
}

test_a_function_outside_the_subset_fails_to_build_or_else_when_called() {
  echo '#include <mpi.h>
    int main(void) { MPI_Request request; MPI_Init(0, 0); MPI_Ibarrier(MPI_COMM_WORLD, &request); }' >barrier.c
  run minicc barrier.c -o barrier
  expect_status 1
  expect_err MPI_Ibarrier
  mpicc.mpich barrier.c -Wl,-z,now -o barrier
  job --mpi minimpi ./barrier
  expect_status 44
  expect_finding mpi-error localhost 0
  expect_err "MPI_Ibarrier on rank 0: not supported by minimpi"
}

test_the_manual_lists_the_subset() {
  "$tests/../runtime/list-subset" >out
  expect_equal "$(tail -n +3 out | cut -d '|' -f 3 | wc -w)" "$(grep -c ^MINIMPI_FUNCTION "$header")"
  sed -n '/^| Group /,/^$/p' "$tests/../docs/mpi-subset.md" | grep . | diff out -
}

test_datatypes_have_mpichs_sizes_alignments_and_names() {
  {
    printf '%s\n' '#include <mpi.h>
      #include <stdio.h>
      #define SHOW(x) MPI_Type_size(x, &size); MPI_Type_get_name(x, name, &length); \
        MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 32}, (MPI_Datatype[]){x, MPI_CHAR}, &padded); \
        MPI_Type_get_extent(padded, &lb, &aligned); MPI_Type_free(&padded); MPI_Type_get_extent(x, &lb, &extent); \
        printf("%s %d %s %ld %ld\n", #x, size, name, extent, aligned);
      int main(void) { int size, length; MPI_Aint lb, extent, aligned; MPI_Datatype padded; char name[MPI_MAX_OBJECT_NAME]; MPI_Init(0, 0);'
    sed -n 's/^#define \(MPI_[A-Z0-9_]*\) ((MPI_Datatype)0x[48].*/SHOW(\1)/p' "$header"
    echo 'return MPI_Finalize(); }'
  } >types.c
  minicc types.c -o ours
  mpicc.mpich types.c -o theirs
  ./ours >out
  has_lines 60 . || fail "too few datatypes were found"
  UCX_TLS=self,sm ./theirs | diff out -
}
