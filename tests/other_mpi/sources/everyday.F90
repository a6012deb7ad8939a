! What Fortran's bindings need of the library under them: the addresses of MPI_IN_PLACE and its like,
! logicals, text, attributes and the program's own functions. With F08 it uses mpi_f08.
#ifdef F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

module callbacks
#ifdef F08
  use mpi_f08
  use iso_c_binding
#endif
  implicit none
#ifndef F08
  include 'mpif.h'
#endif
  integer :: last_error = 0, deleted = 0
contains
  subroutine expect(holds, what)
    logical :: holds
    character(*) :: what
    if (.not. holds) error stop what
  end subroutine

  subroutine append_digit(left, right, length, datatype)
#ifdef F08
    type(c_ptr), value :: left, right
    integer, pointer :: a, b
#else
    integer :: left, right
#endif
    integer :: length
    HANDLE(MPI_Datatype) :: datatype
    call expect(length == 1 .and. datatype == MPI_INTEGER, 'operands')
#ifdef F08
    call c_f_pointer(left, a)
    call c_f_pointer(right, b)
    b = 10 * a + b
#else
    right = 10 * left + right
#endif
  end subroutine

  subroutine on_error(comm, code)
    HANDLE(MPI_Comm) :: comm
    integer :: code
    if (comm == MPI_COMM_WORLD) last_error = code
  end subroutine

  subroutine on_delete(comm, key, value, state, error)
    HANDLE(MPI_Comm) :: comm
    integer :: key, error
    integer(MPI_ADDRESS_KIND) :: value, state
    deleted = int(value + state)
    error = MPI_SUCCESS
  end subroutine
end module

program everyday
  use callbacks
  implicit none
  HANDLE(MPI_Comm) :: ring, copy
  HANDLE(MPI_Request) :: requests(2)
  HANDLE(MPI_Op) :: op
  HANDLE(MPI_Errhandler) :: handler
  integer :: rank, from, to, number, key, error, dims(1), place(1)
  integer(MPI_ADDRESS_KIND) :: value
  logical :: found, periodic(1)
  character(MPI_MAX_OBJECT_NAME) :: name

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Cart_create(MPI_COMM_WORLD, 1, [2], [.true.], .false., ring, error)
  call MPI_Cart_get(ring, 1, dims, periodic, place, error)
  call expect(periodic(1) .and. place(1) == rank, 'grid')
  call MPI_Comm_set_name(ring, 'ring', error)
  call MPI_Comm_get_name(ring, name, number, error)
  call expect(name == 'ring' .and. number == 4, 'name')

  call MPI_Cart_shift(ring, 0, 1, from, to, error)
  call MPI_Irecv(number, 1, MPI_INTEGER, from, 5, ring, requests(1), error)
  call MPI_Isend(rank, 1, MPI_INTEGER, to, 5, ring, requests(2), error)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  call MPI_Sendrecv_replace(number, 1, MPI_INTEGER, to, 6, from, 6, ring, MPI_STATUS_IGNORE, error)
  call expect(number == rank, 'messages')
#ifndef F08
  call expect(all(MPI_STATUS_IGNORE == 0) .and. all(MPI_STATUSES_IGNORE == 0), 'ignored statuses')
#endif

  number = rank + 1
  call MPI_Op_create(append_digit, .false., op, error)
  call MPI_Allreduce(MPI_IN_PLACE, number, 1, MPI_INTEGER, op, ring, error)
  call MPI_Op_free(op, error)
  call expect(number == 12, 'reduction in place')

  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, found, error)
  call expect(found .and. value == huge(0), 'largest tag')
  call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, on_delete, key, 2_MPI_ADDRESS_KIND, error)
  call MPI_Comm_set_attr(ring, key, 40_MPI_ADDRESS_KIND, error)
  call MPI_Comm_dup(ring, copy, error)
  call MPI_Comm_get_attr(copy, key, value, found, error)
  call MPI_Comm_free(copy, error)
  call expect(found .and. value == 40 .and. deleted == 42, 'attribute')

  call MPI_Comm_create_errhandler(on_error, handler, error)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler, error)
  call MPI_Ibarrier(MPI_COMM_WORLD, requests(1), error)
  call expect(last_error == MPI_ERR_UNSUPPORTED_OPERATION .and. error == last_error, 'handler')

  print '(a)', 'passed'
  call MPI_Finalize(error)
end program
